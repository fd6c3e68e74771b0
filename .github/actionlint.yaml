paths:
  "**/*.yml":
    ignore:
      # GitHub has `concurrency.queue`, which actionlint 1.7.12 does not know yet.
      - unexpected key "queue" for "concurrency" section
