# Sends no code to a provider. Set the variable ANTEMORTEM_MODEL to an Ollama model, and pick a runner that can hold it.
# Models small enough for a standard runner misquote, and a misquote fails the check.
name: Antemortem

on: pull_request

permissions: {}

concurrency: # runs that overlap would each pay in full
  group: antemortem-${{ github.event.pull_request.number || github.run_id }}
  queue: max # cancels no waiting run; delete this line on Enterprise Server

jobs:
  antemortem:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      checks: write # annotations and stored answers
      pull-requests: write # the comment
    services:
      ollama:
        image: ollama/ollama:0.24.0
        options: --health-cmd "ollama list" --health-interval 2s --health-retries 30
    steps:
      - name: Download the model
        run: docker exec "$SERVICE" ollama pull "$MODEL"
        env:
          SERVICE: ${{ job.services.ollama.id }}
          MODEL: ${{ vars.ANTEMORTEM_MODEL }}
      - uses: OWNER/antemortem-action@v0
        with:
          provider: ollama
          model: ${{ vars.ANTEMORTEM_MODEL }}
          base-url: http://ollama:11434 # the service's name: localhost is the Action's own container
