rules:
  unpinned-uses:
    config:
      policies:
        # The examples name this Action by its major version. Everything else is pinned to a commit.
        OWNER/antemortem-action: ref-pin
        "*": hash-pin
