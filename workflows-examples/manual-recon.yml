# Use this beside the gate's workflow, to analyse plans on a branch, or a pull request by its number.
# Re-run the pull request's own job afterwards: it finds the stored answers.
name: Antemortem recon

on:
  workflow_dispatch:
    inputs:
      pull-request:
        description: The number of a pull request
      documents:
        description: Or a plan's path or pattern, on the chosen branch
      fresh:
        description: Ask the model again, even where answers are stored
        type: boolean

permissions: {}

concurrency: # runs that overlap would each pay in full
  group: antemortem-${{ inputs.pull-request || github.ref }}
  queue: max # cancels no waiting run; delete this line on Enterprise Server

jobs:
  recon:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    steps:
      - uses: OWNER/antemortem-action@v0
        with:
          api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          pull-request: ${{ inputs.pull-request }}
          # For a pull request, fewer plans would put a partial result into its comment.
          documents: ${{ !inputs.pull-request && inputs.documents || '' }}
          fresh: ${{ inputs.fresh }}
