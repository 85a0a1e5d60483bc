# Activities start sooner than at the default rate.
history.transferProcessorMaxPollRPS:
  - value: 1000
