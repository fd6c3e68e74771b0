# Run by hand on the commit to release. It publishes the image, then tags a commit whose action.yml runs that image.
name: Release

on: workflow_dispatch

permissions:
  contents: read

concurrency: release

jobs:
  test:
    uses: ./.github/workflows/ci.yml # zizmor: ignore[self-repository] actionlint rejects `$/`

  build:
    needs: test
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-latest }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    permissions:
      contents: read
      packages: write # to push the image
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build, try and push this architecture's image
        env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          image="ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA-$ARCH"
          docker build --tag "$image" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
          docker run --rm "$image" --version
          docker login "${image%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"

  publish:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: write # to push the tags
      packages: write # to join the images
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Join both images under the version's name, and tag a commit that runs them
        run: |
          tag=v$(python3 -c 'from antemortem_action import __version__; print(__version__)')
          if git rev-parse --quiet --verify "refs/tags/$tag"; then
            echo "$tag exists. Set __version__ in antemortem_action/__init__.py."
            exit 1
          fi
          name="ghcr.io/${GITHUB_REPOSITORY,,}"
          docker login "${name%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create --tag "$name:$tag" "$name:$GITHUB_SHA-amd64" "$name:$GITHUB_SHA-arm64"
          digest=$(docker buildx imagetools inspect "$name:$tag" --format '{{json .Manifest}}' | jq -r .digest)

          # A runner pulls an Action's image without logging in.
          docker logout "${name%%/*}"
          docker pull "$name@$digest" || { echo "Make the package public, and re-run this job."; exit 1; }

          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          scripts/tag_release.sh "$tag" "$name@$digest"
          gh auth setup-git
          git push --atomic origin "refs/tags/$tag" "+refs/tags/${tag%%.*}"
          # GitHub warns about a commit on no branch. The release works without one.
          git push origin "releases/$tag" || echo "::warning::Create the branch releases/$tag from the tag."
          echo "$tag runs \`$name@$digest\`." >>"$GITHUB_STEP_SUMMARY"
