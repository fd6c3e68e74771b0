name: Antemortem
description: A merge gate for plans. A model gives the evidence; code verifies every quote and decides.
branding:
  icon: shield
  color: purple

# An empty input means its default, so the defaults live in the code. docs/action.md lists them.
inputs:
  api-key:
    description: The model provider's key. Without one, only stored answers are used.
  provider:
    description: The model provider, such as anthropic or openai.
  model:
    description: The model's name. Each provider has a default.
  base-url:
    description: The provider's endpoint, for a gateway or a local server.
  max-tokens:
    description: The most tokens that one answer may take.
  effort:
    description: The model's reasoning effort.
  headers:
    description: "Extra headers for the model's endpoint, one `Name: value` a line. They are treated as secret."
  github-token:
    description: The token for GitHub's API.
    default: ${{ github.token }}
  app-slug:
    description: The GitHub App that github-token belongs to, if it is not the job's own token.
  documents:
    description: Paths or patterns of plans, one a line, in place of the policy's. On a branch, the plans to analyse.
  pull-request:
    description: With workflow_dispatch, the number of the pull request to evaluate.
  mode:
    description: gate (the default), verify (committed reports, no model), or discover, shard and merge for a matrix.
  shards:
    description: With mode discover, the most runners to spread the plans over. The default is 8.
  shard:
    description: With mode shard, this job's entry of the matrix, such as 2/8.
  premortem:
    description: true or false. Whether the four analysts run. The default is the policy's.
  critic:
    description: true or false. Whether a critic reviews the labels. The default is the policy's.
  fail-on:
    description: The decisions that fail the check, separated by commas. The default is the policy's.
  sandbox:
    description: An image that an earlier step has built or pulled, in which the review may run the code. Never a fork's.
  advisory:
    description: true to say what would block, with a neutral check, and never fail the job.
  fresh:
    description: true to ask the model again, even where answers are stored.
  comment:
    description: false to post no comment and no suggested change on the pull request.
  check-name:
    description: The name of the check run, which also keeps two workflows' comments apart. The default is "Antemortem report".
  max-cost:
    description: The most USD to spend on one plan. The default is 5.
  max-run-cost:
    description: The most USD to spend on all plans and the review. The default is 20.
  timeout:
    description: The most seconds to spend on the analysis. The default is 1800.

outputs:
  decision:
    description: The worst plan's decision. Empty if there is no plan, or one was not evaluated.
  passed:
    description: true or false.
  documents:
    description: The plans' paths, as a JSON array.
  report-path:
    description: The JSON report, relative to the workspace.
  sarif-path:
    description: The SARIF file, relative to the workspace. Empty if something was not evaluated.
  cost:
    description: USD spent by this step. Empty where the price is not known.
  needs-human:
    description: true if nothing but a person's approval is lacking.
  matrix:
    description: With mode discover, a JSON value for strategy.matrix, with the one key shard.

runs:
  using: docker
  image: Dockerfile
