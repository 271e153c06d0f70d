export CGO_ENABLED := 0

TOOLS  := $(CURDIR)/.tools
LINTER ?= golangci-lint
PYTHON := $(TOOLS)/python/bin/python

BENCH    ?= paths failover streams
FAULTS   ?= 100
SEED     ?= 0
FUZZTIME ?= 10s

.PHONY: help build demo run test race test-cluster chaos bench fuzz lint clean

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Write bin/milepost
	go build -o bin/milepost ./cmd/milepost

demo: build ## Run everything in a throwaway folder, with a simulated fleet
	@bin/milepost demo

run: build ## Serve from ./data
	bin/milepost serve

test: ## Run the tests that need no outside server
	go test ./...

race: ## Run the concurrent packages' tests under the race detector
	CGO_ENABLED=1 go test -race ./topology/... ./store ./ingest

test-cluster: $(PYTHON) ## Test on real Kafka and Cassandra (needs Java 17, Maven and Python)
	MILEPOST_TEST_PYTHON=$(PYTHON) go test -tags cluster -p 1 -count 1 ./internal/servers ./store ./loadtest/e2e ./loadtest/streams

chaos: ## Audit three instances through seeded faults [FAULTS=100 SEED=n]
	go test -tags chaos -count 1 -timeout 2h -v ./loadtest/chaos -faults $(FAULTS) -seed $(SEED)

bench: ## Run the benchmarks [BENCH=paths|failover|streams FLAGS=...]
	for name in $(BENCH); do go run ./loadtest/$$name $(FLAGS) || exit; done

fuzz: ## Run each fuzz target for a while [FUZZTIME=10s]
	grep -rEo --include '*_test.go' '^func Fuzz\w+' . | while IFS=': ' read -r file _ target; do \
		go test $$(dirname $$file) -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) || exit; done

lint: ## Run go vet and golangci-lint on all code
	go vet ./... && go vet -tags cluster,chaos ./...
	$(LINTER) run && $(LINTER) run --build-tags cluster,chaos
	cd loadtest/peers/goka && go vet ./... && $(LINTER) run

clean: ## Remove what was built
	rm -rf bin $(TOOLS) loadtest/peers/*/target

$(PYTHON):
	python3 -m venv $(TOOLS)/python
	$@ -m pip install --quiet 'confluent-kafka[avro]==2.16.2' || { rm -r $(TOOLS)/python; false; }
