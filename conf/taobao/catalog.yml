taobao.source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/action_model.pt
  url: https://raw.githubusercontent.com/eyounx/VirtualTaobao/ff4f1cce83c824b9542ccd81300672cc81bdec7a/virtualTB/data/action_model.pt
  checksum: sha256:eceebf80181735459eec841cb1f73fa1a3f5f2796f68f4f8366a36d5e8da7be8
  metadata: {kedro-viz: {layer: raw}}

taobao.generator_source:
  type: recause.workflow.source_dataset.SourceDataset
  filepath: data/01_raw/generator_model.pt
  url: https://raw.githubusercontent.com/eyounx/VirtualTaobao/ff4f1cce83c824b9542ccd81300672cc81bdec7a/virtualTB/data/generator_model.pt
  checksum: sha256:15f4f5b05df3de81016cde4b29379d24cf8b4fcb076d78055b06984137a983ac
  metadata: {kedro-viz: {layer: raw}}

# These take the place of the base entries, whose kinds are for items.
taobao.log:
  type: recause.workflow.datasets.StoredDataset
  kind: data.sources.taobao.ActionLog
  filepath: data/03_primary/taobao/log
  metadata: {kedro-viz: {layer: primary}}

taobao.truth:
  type: recause.workflow.datasets.StoredDataset
  kind: data.sources.taobao.Networks
  filepath: data/03_primary/taobao/truth
  metadata: {kedro-viz: {layer: primary}}

taobao.rules:
  type: recause.workflow.datasets.StoredDataset
  kind: planning.taobao.environment.ActionSpec
  filepath: data/05_model_input/taobao/rules
  metadata: {kedro-viz: {layer: model_input}}

"taobao.{model}.{seed}.user_model":
  type: recause.workflow.datasets.StoredDataset
  kind: planning.taobao.users.ActionModel
  filepath: data/06_models/taobao/{model}/{seed}/user_model
  metadata: {kedro-viz: {layer: models}}
