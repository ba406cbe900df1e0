# Extra flags for go test, and for the sandbox and the benchmark.
TESTFLAGS ?=
ARGS ?=

LINT_TAGS := e2e,reference

.PHONY: help build test e2e demo sandbox bench lint generate clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/fitout
	go build -o bin/fitout ./cmd/fitout

# The install comes first because go test would hide its messages and count it
# against the timeout.
test: ## Run the tests that need only Go
	go run ./hack/install
	go test $(TESTFLAGS) ./...

e2e: ## Run the tests that need kubectl
	go run ./hack/install -kubectl
	go test -tags e2e $(TESTFLAGS) ./e2e/...

demo: build ## Apply, break and repair an add-on in a throw-away cluster
	go run ./hack/demo

# Not go run, which would report Ctrl-C as a failure.
sandbox: build ## Run a cluster to play with, until Ctrl-C
	go build -o bin/sandbox ./hack/sandbox
	bin/sandbox $(ARGS)

bench: build ## Time fitout beside kubectl
	go run ./hack/bench $(ARGS)

lint: bin/golangci-lint ## Run go vet and golangci-lint
	go vet -tags $(LINT_TAGS) ./...
	bin/golangci-lint run --build-tags $(LINT_TAGS) ./...
	cd hack/etcd && go vet ./... && ../../bin/golangci-lint run ./...

generate: bin/controller-gen ## Regenerate the API's deep-copy code and CRD
	bin/controller-gen object crd paths=./api/... output:crd:dir=api/v1alpha1

clean: ## Remove bin and .sandbox
	rm -rf bin .sandbox

bin/golangci-lint: hack/tools/go.mod hack/tools/go.sum
	go -C hack/tools build -o ../../bin/ tool

bin/controller-gen: hack/controllergen/go.mod hack/controllergen/go.sum
	go -C hack/controllergen build -o ../../bin/ tool
