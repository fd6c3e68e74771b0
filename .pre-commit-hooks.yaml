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
    | ^(implementation_)?plan\.md$ | ^plans/.*\.md$ | ^\.github/prompts/plan-[^/]*\.prompt\.md$
    | (^|/)\.planning/.*plan\.md$ | (^|/)_bmad-output/implementation-artifacts/(\d|[^/]*spec-)[^/]*\.md$
    | (^|/)specs/[^/]+/(plan|spec|tasks)\.md$
    | (^|/)(antemortem | docs/plans | docs/superpowers/(plans|specs) | \.(claude|cursor|agent)/plans
      | docs/exec-plans | PRPs | \.taskmaster/docs | conductor/tracks/[^/]+
      | thoughts/(.+/)?plans | \.kiro/specs/[^/]+ | openspec/changes/[^/]+)/.*\.(md|markdown|mdx)$
  exclude: |
    (?xi)
    /(readme | agents | claude | _template[^/]* | (plan[-_] | 0+- | [^/]*\.)?template)\.\w+$
    | (^|/)(PRPs/ai_docs/ | exec-plans/(index|tech-debt-tracker)\.md$)
    | (^|/)(antemortem|(exec-)?plans|specs|changes|PRPs)/[_.]?(archived?|archives|done|completed|templates)/
    | (^|/)openspec/specs/
  require_serial: true
