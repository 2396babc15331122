# A tag vX.Y.Z releases. It needs the variable REGISTRY (a host and a path), and the secrets REGISTRY_USER and REGISTRY_TOKEN.
name: Release
on:
  push: { tags: ['v*'] }
permissions: { contents: read }
jobs:
  test:
    uses: ./.github/workflows/ci.yaml
  release:
    needs: test
    runs-on: ubuntu-latest
    permissions: { contents: write }
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 26 }
      - uses: azure/setup-helm@v4
      - uses: docker/setup-buildx-action@v3
      - name: Check that the tag is the package's version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
      - name: Push the image
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_TOKEN"
          docker buildx build --push --platform linux/amd64,linux/arm64 --tag "$REGISTRY/muster-operator:${GITHUB_REF_NAME#v}" .
      - name: Publish the chart, the manifests and the package
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          npm ci && npm pack
          sed -i "s|repository: muster-operator|repository: $REGISTRY/muster-operator|" charts/muster/values.yaml
          sed "s|image: \"muster-operator|image: \"$REGISTRY/muster-operator|" deploy/muster.yaml >muster.yaml
          node dist/muster.js crds >muster-crds.yaml
          helm package charts/muster
          gh release create "$GITHUB_REF_NAME" --generate-notes ./*.tgz muster.yaml muster-crds.yaml
