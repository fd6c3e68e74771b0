# Save as .github/workflows/antemortem.yml. To enforce it, delete both `advisory` lines. Require the job "antemortem".
# Add no path filter and no further `if`: a skipped workflow blocks, and a skipped job passes.
name: Antemortem

on:
  pull_request: # "edited" covers the description and a new base branch; the last two, the approval mode manual_merge
    types: [opened, synchronize, reopened, edited, ready_for_review, auto_merge_enabled, auto_merge_disabled]
  pull_request_review: # an approval can clear a waiver or a high-risk path
    types: [submitted, edited, dismissed]
  merge_group:
  # /antemortem run, fresh, dispute, waive and override. Nothing is checked out, and the Action checks for write access.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created, edited, deleted] # the last two withdraw a waiver or an override

permissions: {}

jobs:
  antemortem:
    if: github.event_name != 'issue_comment'
    runs-on: ubuntu-latest
    concurrency: # runs that overlap would each pay in full
      group: antemortem-${{ github.event.pull_request.number || github.run_id }}
      queue: max # cancels no waiting run; delete this line on Enterprise Server
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment and suggested changes
    steps:
      - uses: OWNER/antemortem-action@v0
        with: # keep these the same in both jobs
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          advisory: true

  command:
    if: >-
      github.event.issue.pull_request &&
      (contains(github.event.comment.body, '/antemortem') || contains(github.event.changes.body.from, '/antemortem'))
    runs-on: ubuntu-latest
    concurrency:
      group: antemortem-command-${{ github.event.issue.number }}
      queue: max
    permissions:
      actions: write # to run the job above again
      contents: read
      checks: write
      pull-requests: write
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          advisory: true
