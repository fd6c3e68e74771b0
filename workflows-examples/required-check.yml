# Require the job "antemortem". Add no path filter and no `if`: a skipped workflow blocks, and a skipped job passes.
name: Antemortem

on:
  pull_request: # "edited" covers a new base branch; the last two, the approval mode manual_merge
    types: [opened, synchronize, reopened, edited, auto_merge_enabled, auto_merge_disabled]
  pull_request_review: # an approval can clear a waiver or a high-risk path
    types: [submitted, edited, dismissed]
  merge_group:

permissions: {}

jobs:
  antemortem:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
