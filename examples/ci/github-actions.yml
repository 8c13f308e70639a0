# The image gate for GitHub Actions. The repository holds the image's Dockerfile, golden.json and the
# static program as tools/clustercheck.
name: Node image
on: [push, pull_request]
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - name: Build and unpack the image
        run: |
          docker build -t node-image .
          mkdir rootfs
          docker export "$(docker create node-image true)" | sudo tar -x -C rootfs
      # For a squashfs, unpack with this instead: sudo unsquashfs -d rootfs node.squashfs
      - name: Install rpm, which reads the package list of a RHEL-family image
        run: sudo apt-get update && sudo apt-get install -y rpm
      - name: Launch its MPIs, and compare it with the golden node
        run: sudo tools/clustercheck --image --root rootfs --trial --baseline golden.json --report junit=gate.xml --report html=gate.html
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: gate
          path: gate.*
