# Builds the files to hand out for a tag, and keeps them with the run. Publishing them is left to a person.
name: Release files

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      # Without git, the checkout would be an archive, and --version -v could not name the commit.
      - name: Install git
        run: apt-get update -qq && apt-get install -qq -y --no-install-recommends git ca-certificates
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Test
        run: scripts/test --offline
      - name: Hold the tag against the version
        run: test "$(build/clustercheck --version)" = "clustercheck ${GITHUB_REF_NAME#v}"
      - name: Package
        run: |
          scripts/package dist
          scripts/package --arch aarch64 dist
      - uses: actions/upload-artifact@v4
        with:
          name: clustercheck-${{ github.ref_name }}
          path: dist
          if-no-files-found: error
