- id: antemortem-lint
  name: antemortem lint
  description: Checks changed plans offline, with no key and no model.
  entry: antemortem lint
  language: python
  # The default `documents` of the policy, less archives.
  files: |
    (?xi)
    \.antemortem\.md$
    | ^\.(claude|codex|opencode)/pre-mortem\.md$
    | (^|/)specs/[^/]+/(plan|spec|tasks)\.md$
    | (^|/)(antemortem | docs/plans | docs/superpowers/(plans|specs) | \.(claude|cursor|agent)/plans
      | thoughts/(.+/)?plans | \.kiro/specs/[^/]+ | openspec/changes/[^/]+)/.*\.(md|markdown|mdx)$
  exclude: |
    (?xi)
    /(readme | agents | claude | _template[^/]* | (plan[-_] | 0+- | [^/]*\.)?template)\.\w+$
    | /(antemortem|plans|specs|changes)/[_.]?(archived?|archives|done|completed|templates)/
    | (^|/)openspec/specs/
  require_serial: true
