# The image gate for GitLab. The job runs inside the image that an earlier stage built. The repository
# holds golden.json and the static program as tools/clustercheck.
image-gate:
  stage: test
  image: $CI_REGISTRY_IMAGE/node:$CI_COMMIT_SHORT_SHA
  script:
    - tools/clustercheck --local --image --baseline golden.json --report junit=gate.xml
  artifacts:
    when: always
    reports:
      junit: gate.xml
