# From the top of the checkout, into dist/:
#   goreleaser release --config packaging/goreleaser.yaml --clean --snapshot
# On a commit tagged vX.Y.Z, leave out --snapshot. Nothing is published.
version: 2
project_name: codex-node

env:
  - GOWORK=off # go mod vendor refuses to run in a workspace

before:
  hooks:
    - rm -rf packaging/_build
    # Vendoring gathers every licence file, those of code embedded in a module too.
    - go mod vendor -o packaging/_build/modules
    - >-
      sh -ec 'cd packaging/_build/modules; exec >../THIRD_PARTY_NOTICES.txt; cat ../../notices.txt;
      sed -n "s/^# //p" modules.txt; echo;
      find * -type f ! -name "*.go" | grep -E "/(LICEN[CS]E|COPYING|NOTICE|PATENTS)[^/]*$" | sort | xargs tail -n +1'
    - >-
      sh -ec 'for shell in bash zsh fish; do
      CGO_ENABLED=0 go run -trimpath ./cmd/codex-node completion $shell >packaging/_build/completion.$shell; done'

builds:
  - main: ./cmd/codex-node
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [nethttpomithttp2] # a WebSocket starts as HTTP/1.1, so HTTP/2 is dead weight
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - sh -c 'test $(wc -c <"$0") -lt 18000000 || { echo "$0 is over 18 MB"; exit 1; }' "{{ .Path }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - { goos: windows, formats: [zip] }
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - docs/*.*
      - docs/dev/*.md
      - { src: packaging/_build/THIRD_PARTY_NOTICES.txt, strip_parent: true }

# The packages hold no unit: `codex-node install` writes one for the user who runs it.
nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    maintainer: The codex-node authors
    license: MIT
    section: devel
    description: Shows this computer's Codex threads in an OpenClaw Gateway
    mtime: "{{ .CommitDate }}"
    contents:
      - { src: LICENSE, dst: /usr/share/doc/codex-node/copyright }
      - { src: README.md, dst: /usr/share/doc/codex-node/README.md }
      - { src: packaging/_build/THIRD_PARTY_NOTICES.txt, dst: /usr/share/doc/codex-node/THIRD_PARTY_NOTICES.txt }
      - { src: packaging/_build/completion.bash, dst: /usr/share/bash-completion/completions/codex-node }
      - { src: packaging/_build/completion.fish, dst: /usr/share/fish/vendor_completions.d/codex-node.fish }
      - { src: packaging/_build/completion.zsh, dst: /usr/share/zsh/vendor-completions/_codex-node, packager: deb }
      - { src: packaging/_build/completion.zsh, dst: /usr/share/zsh/site-functions/_codex-node, packager: rpm }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incpatch .Version }}-dev.g{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
