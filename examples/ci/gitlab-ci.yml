# The image gate for GitLab, for an OCI image and for a squashfs that an earlier stage built. The repository
# holds golden.json and the static program as tools/clustercheck. rpm reads the package list of a RHEL-family image.
# --trial needs a runner whose jobs may make namespaces, such as one with privileged = true. On any other it fails
# as incomplete, and says why.
.gate:
  stage: test
  image: debian:12
  before_script:
    - apt-get update && apt-get install -y ca-certificates rpm skopeo squashfs-tools umoci
  artifacts:
    when: always
    reports:
      junit: gate.xml

gate-of-an-oci-image:
  extends: .gate
  script:
    - skopeo copy --src-creds "$CI_REGISTRY_USER:$CI_REGISTRY_PASSWORD" "docker://$CI_REGISTRY_IMAGE/node:$CI_COMMIT_SHORT_SHA" oci:image:latest
    - umoci raw unpack --rootless --image image:latest rootfs
    - tools/clustercheck --image --root rootfs --trial --baseline golden.json --report junit=gate.xml

gate-of-a-squashfs:
  extends: .gate
  script:
    - unsquashfs -no-xattrs -d rootfs node.squashfs
    - tools/clustercheck --image --root rootfs --trial --baseline golden.json --report junit=gate.xml
