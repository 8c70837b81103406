# A run shows progress bars, so logs are for warnings. Set kedro to INFO to see every load and save.
version: 1
disable_existing_loggers: false
handlers:
  console:
    class: kedro.logging.RichHandler
    rich_tracebacks: false
loggers:
  kedro:
    level: WARNING
  recause: # the runner's lines for each node
    level: ERROR
  kedro.pipeline.node: # repeats a node's error
    level: CRITICAL
  kedro_viz.integrations:
    level: ERROR
  distributed: # a lost scheduler, like a lost tracking server below, is reported in one line
    level: CRITICAL
  urllib3:
    level: ERROR
root:
  level: WARNING
  handlers: [console]
