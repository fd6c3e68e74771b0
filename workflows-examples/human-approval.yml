# Holds a high-risk change until a reviewer of the environment releases it. Require the job "antemortem".
# Create the environment with required reviewers, and set mode = "environment" under [approval] in .antemortem.toml.
name: Antemortem

on: # each run asks for its own approval, except in a merge queue
  pull_request: # "edited" covers the description and a new base branch
    types: [opened, synchronize, reopened, edited, ready_for_review]
  pull_request_review: # a waiver can lose its approval
    types: [dismissed]
  merge_group:

permissions: {}

jobs:
  analyse:
    runs-on: ubuntu-latest
    concurrency: # runs that overlap would each pay in full
      group: antemortem-${{ github.event.pull_request.number || github.run_id }}
      queue: max # cancels no waiting run; delete this line on Enterprise Server
    permissions:
      actions: read # who approved the environment
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    outputs:
      needs-human: ${{ steps.gate.outputs.needs-human }}
    steps:
      - id: gate
        uses: OWNER/antemortem-action@v0
        continue-on-error: true # the last job gives the verdict
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
      - name: Fail unless only an approval is lacking # so that "Re-run failed jobs" starts here
        if: steps.gate.outcome == 'failure' && steps.gate.outputs.needs-human != 'true'
        run: exit 1

  approve:
    needs: analyse
    if: needs.analyse.outputs.needs-human == 'true'
    runs-on: ubuntu-latest
    environment: antemortem-approval
    steps:
      - run: echo Approved

  antemortem:
    needs: [analyse, approve]
    if: always() # a skipped job would count as passed
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      checks: write
      pull-requests: write
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          mode: merge # the first job's answers, so it needs no key
