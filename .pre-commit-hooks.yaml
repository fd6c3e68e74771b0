- id: antemortem-lint
  name: antemortem lint
  description: Checks changed plans offline, with no key and no model.
  entry: antemortem lint
  language: python
  # The default `documents` of the policy.
  files: '^(docs/)?antemortem/.*\.md$|\.antemortem\.md$|^\.(claude|codex|opencode)/pre-mortem\.md$'
  exclude: '/[Rr][Ee][Aa][Dd][Mm][Ee]\.md$'
  require_serial: true
