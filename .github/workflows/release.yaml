# A tag such as v0.2.0 makes a draft release, with the wheels, the images and the chart as its files.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yaml

  chart:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check the tag against the version
        run: grep -Fx "__version__ = \"${GITHUB_REF_NAME#v}\"" client/python/tileplan/_version.py
      - uses: azure/setup-helm@v4
      - run: helm package deploy/helm/tileplan --destination dist
      - uses: actions/upload-artifact@v4
        with:
          name: chart
          path: dist

  wheels:
    runs-on: ubuntu-24.04
    container:
      image: debian:bookworm
      # The test mounts /proc in a root file system of its own.
      options: --cap-add SYS_ADMIN --security-opt apparmor=unconfined
    steps:
      - name: Install what checking out needs
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends bzip2 ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./dev test --wheels
      - uses: actions/upload-artifact@v4
        with:
          name: wheels
          path: build/dist

  images:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        include:
          - {target: small, suffix: ""}
          - {target: rocm, suffix: -rocm}
    env:
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - name: Build the image, and save it as a file
        shell: bash
        run: |
          tag=${GITHUB_REF_NAME#v}$SUFFIX
          docker build --target "$TARGET" --tag "tileplan:$tag" .
          docker run --rm "tileplan:$tag" --version
          mkdir dist
          docker save "tileplan:$tag" | gzip >"dist/tileplan-image-$tag.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: image-${{ matrix.target }}
          path: dist

  draft:
    needs: [test, chart, wheels, images]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Draft the release, with its part of the changelog
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          awk -v version="${GITHUB_REF_NAME#v}" '$1 == "##" { on = $2 == version; next } on' CHANGELOG.md >notes.md
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file notes.md dist/*
