# Every entry is versioned, saved atomically and free of pickles. {dataset} is demo, coat and so on.
_types: recause.workflow.datasets

"{dataset}.log":
  type: ${_types}.StoredDataset
  kind: data.log.Log
  filepath: data/03_primary/{dataset}/log
  metadata: {kedro-viz: {layer: primary}}

"{dataset}.random_rows":
  type: ${_types}.StoredDataset
  kind: data.log.Log
  filepath: data/03_primary/{dataset}/random_rows
  metadata: {kedro-viz: {layer: primary}}

"{dataset}.ratings":
  type: ${_types}.StoredDataset
  kind: data.log.Log
  filepath: data/02_intermediate/{dataset}/ratings
  metadata: {kedro-viz: {layer: intermediate}}

"{dataset}.truth":
  type: ${_types}.StoredDataset
  kind: data.truth.Truth
  filepath: data/03_primary/{dataset}/truth
  metadata: {kedro-viz: {layer: primary}}

"{dataset}.held_out":
  type: ${_types}.StoredDataset
  kind: data.splits.HeldOut
  filepath: data/05_model_input/{dataset}/held_out
  metadata: {kedro-viz: {layer: model_input}}

"{dataset}.repetition":
  type: ${_types}.StoredDataset
  kind: planning.overexposure.Repetition
  filepath: data/05_model_input/{dataset}/repetition
  metadata: {kedro-viz: {layer: model_input}}

"{dataset}.interest":
  type: ${_types}.StoredDataset
  kind: planning.users.interest.InterestSettings
  filepath: data/06_models/{dataset}/interest
  metadata: {kedro-viz: {layer: models}}

"{dataset}.rules":
  type: ${_types}.StoredDataset
  kind: planning.environment.EnvironmentSpec
  filepath: data/05_model_input/{dataset}/rules
  metadata: {kedro-viz: {layer: model_input}}

"{dataset}.{model}.{part}_proposals":
  type: ${_types}.StoredDataset
  kind: search.tpe.Round
  filepath: data/06_models/{dataset}/{model}/{part}_proposals
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.tuning":
  type: ${_types}.StoredDataset
  kind: search.task.Choices
  filepath: data/06_models/{dataset}/{model}/tuning
  metadata: {kedro-viz: {layer: models}}

"{dataset}.tuned":
  type: ${_types}.OptionalDataset
  kind: search.tpe.Tuned
  filepath: data/06_models/{dataset}/tuned
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{part}_trials":
  type: ${_types}.StoredDataset
  kind: search.trials.Tried
  filepath: data/06_models/{dataset}/{model}/{part}_trials
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.choices":
  type: ${_types}.StoredDataset
  kind: search.task.Choices
  filepath: data/06_models/{dataset}/{model}/choices
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{seed}.fit":
  type: ${_types}.StoredDataset
  kind: experiments.crossfit.CrossFit
  filepath: data/06_models/{dataset}/{model}/{seed}/fit
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{seed}.signals":
  type: ${_types}.StoredDataset
  kind: ranking.two_stage.Signals
  filepath: data/06_models/{dataset}/{model}/{seed}/signals
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{seed}.rankers":
  type: ${_types}.StoredDataset
  kind: ranking.two_stage.Rankers
  filepath: data/06_models/{dataset}/{model}/{seed}/rankers
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{seed}.user_model":
  type: ${_types}.StoredDataset
  kind: planning.users.model.UserModel
  filepath: data/06_models/{dataset}/{model}/{seed}/user_model
  metadata: {kedro-viz: {layer: models}}

"{dataset}.{model}.{seed}.planner":
  type: ${_types}.StoredDataset
  kind: planning.training.Planners
  filepath: data/06_models/{dataset}/{model}/{seed}/planner
  metadata: {kedro-viz: {layer: models}}

# What users take away. Each is also registered in MLflow.
# The leaderboard picks the recommender, and kedro-viz shows no layers at all if one leads back to an earlier one.
"{dataset}.recommender":
  type: ${_types}.StoredDataset
  kind: serving.recommender.Recommender
  filepath: data/06_models/{dataset}/recommender
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.planner":
  type: ${_types}.StoredDataset
  kind: serving.planner.Planner
  filepath: data/06_models/{dataset}/planner
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.{model}.{seed}.metrics":
  type: ${_types}.StoredDataset
  kind: experiments.crossfit.UserMetrics
  filepath: data/07_model_output/{dataset}/{model}/{seed}/metrics
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{model}.{seed}.check":
  type: ${_types}.StoredDataset
  kind: planning.users.recovery.FitCheck
  filepath: data/07_model_output/{dataset}/{model}/{seed}/check
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{model}.{seed}.sessions":
  type: ${_types}.StoredDataset
  kind: planning.play.SessionResults
  filepath: data/07_model_output/{dataset}/{model}/{seed}/sessions
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{model}.metrics":
  type: ${_types}.StoredDataset
  kind: experiments.crossfit.UserMetrics
  filepath: data/07_model_output/{dataset}/{model}/metrics
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{model}.sessions":
  type: ${_types}.StoredDataset
  kind: planning.play.SessionResults
  filepath: data/07_model_output/{dataset}/{model}/sessions
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{model}.{study}_part":
  type: ${_types}.TableDataset
  filepath: data/07_model_output/{dataset}/{model}/{study}.csv
  metadata: {kedro-viz: {layer: model_output}}

"{dataset}.{study}_study":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/{study}_study.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.counts":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/counts.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.{group}_settings":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/{group}_settings.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.leaderboard":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/leaderboard.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.comparisons":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/comparisons.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.user_models":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/user_models.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.planning":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/planning.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.planning_comparisons":
  type: ${_types}.TableDataset
  filepath: data/08_reporting/{dataset}/planning_comparisons.csv
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.{figure}_plot":
  type: ${_types}.FigureDataset
  filepath: data/08_reporting/{dataset}/{figure}.png
  metadata: {kedro-viz: {layer: reporting}}

"{dataset}.report":
  type: ${_types}.ReportDataset
  filepath: data/08_reporting/{dataset}/report.html
  metadata: {kedro-viz: {layer: reporting}}

# An unfinished training, from which the next run resumes. It is removed once the planner is stored.
"{dataset}.{model}.{seed}.checkpoint":
  type: recause.workflow.checkpoint_dataset.CheckpointDataset
  path: data/06_models/{dataset}/{model}/{seed}/checkpoints
  every_seconds: 30
  metadata: {kedro-viz: {layer: model_input}}
