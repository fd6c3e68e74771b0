# This Action, on this repository's own plans. For a fork's pull request, run it by hand with the number.
name: Antemortem

on:
  pull_request: # "edited" covers the description and a new base branch; the last two, the approval mode manual_merge
    types: [opened, synchronize, reopened, edited, ready_for_review, auto_merge_enabled, auto_merge_disabled]
  pull_request_review:
    types: [submitted, edited, dismissed]
  merge_group:
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request
        required: true

permissions: {}

concurrency: # runs that overlap would each pay in full
  group: antemortem-${{ github.event.pull_request.number || inputs.pull-request || github.run_id }}
  queue: max # cancels no waiting run; delete this line on Enterprise Server

jobs:
  antemortem:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    steps:
      # The default branch's gate judges the change, so the key never meets code that is not merged.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - uses: ./ # zizmor: ignore[self-repository] `$/` would be the pull request's own code
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          pull-request: ${{ inputs.pull-request }}
