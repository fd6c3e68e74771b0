name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint rejects `$/`

  publish:
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # to push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --tag release \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Check that the image is the tag's version
        run: |
          version=$(docker run --rm release --version)
          if [ "v${version##* }" != "$GITHUB_REF_NAME" ]; then
            echo "The image says '$version'. Set __version__ in antemortem_action/__init__.py, then tag again."
            exit 1
          fi
      - name: Publish the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_REF_NAME"
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker tag release "$image"
          docker push "$image"
          pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image")
          echo "To skip the build: \`uses: docker://$pinned # $GITHUB_REF_NAME\`" >>"$GITHUB_STEP_SUMMARY"
