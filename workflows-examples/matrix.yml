# Spreads many plans over runners, and still posts one check and one comment. Require the job "antemortem".
name: Antemortem

on:
  pull_request: # "edited" covers the description and a new base branch; the last two, the approval mode manual_merge
    types: [opened, synchronize, reopened, edited, ready_for_review, auto_merge_enabled, auto_merge_disabled]
  pull_request_review: # an approval can clear a waiver or a high-risk path
    types: [submitted, edited, dismissed]
  merge_group:

permissions: {}

concurrency: # runs that overlap would each pay in full
  group: antemortem-${{ github.event.pull_request.number || github.run_id }}
  queue: max # cancels no waiting run; delete this line on Enterprise Server

jobs:
  discover:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: read # the blockers of a plan that is gone
      pull-requests: read
    outputs:
      matrix: ${{ steps.plans.outputs.matrix }}
      documents: ${{ steps.plans.outputs.documents }}
    steps:
      - id: plans
        uses: OWNER/antemortem-action@v0
        with:
          mode: discover

  analyse:
    needs: discover
    if: needs.discover.outputs.documents != '[]'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # answers reach the last job through check runs
      pull-requests: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.discover.outputs.matrix) }}
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          mode: shard
          shard: ${{ matrix.shard }}
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}

  antemortem:
    needs: analyse
    if: always() # a skipped job would count as passed
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations
      pull-requests: write # the comment
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          mode: merge
