# Every target does its own set-up. Native parts are cached outside the checkout.
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/byline
override CACHE := $(abspath $(CACHE))
# DEVICE=cuda takes the CUDA build of ONNX Runtime.
DEVICE ?= cpu
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

locked = $(shell sed -n 's/^$(1)==\([^ ]*\).*/\1/p' scripts/native.lock)
ORT_PACKAGE := onnxruntime$(if $(filter cuda,$(DEVICE)),-gpu)
ORT := $(CACHE)/$(ORT_PACKAGE)/$(call locked,$(ORT_PACKAGE))
TOKENIZERS := $(CACHE)/tokenizers/$(shell awk '$$1 == "github.com/daulet/tokenizers" {print $$2}' go.mod)
# LIBTORCH=DIR takes another libtorch (DIR/include, DIR/lib), such as a CUDA build.
ifneq ($(LIBTORCH),)
$(if $(wildcard $(LIBTORCH)/lib/libtorch_cpu.so),,$(error LIBTORCH=$(LIBTORCH) has no lib/libtorch_cpu.so: name an unpacked libtorch, or leave it unset))
endif
override LIBTORCH := $(abspath $(or $(LIBTORCH),$(CACHE)/libtorch/$(call locked,torch)))
STUBS := $(CACHE)/cuda-stubs/1
WORDNET := $(CACHE)/wordnet/3.0
KAFKA := $(CACHE)/kafka/4.3.1
LINTER := $(CACHE)/golangci-lint/v2.12.2
PYTHON_LINTERS := $(CACHE)/python-linters/0.16.9-1.20.0
# The header's name carries its checksum, so that Go's build cache sees a change
# and checkouts share one compilation of gotch.
COMPAT := $(CACHE)/gotch-compat/$(firstword $(shell cksum scripts/gotch-compat.h)).h

WORKER_ENV := CGO_ENABLED=1 CGO_LDFLAGS='-L$(TOKENIZERS)/lib'
TRAINER_ENV := CGO_ENABLED=1 \
	CGO_CXXFLAGS='-w -gtoggle -I$(LIBTORCH)/include -I$(LIBTORCH)/include/torch/csrc/api/include -include $(COMPAT)' \
	CGO_LDFLAGS='-L$(TOKENIZERS)/lib -L$(LIBTORCH)/lib -L$(STUBS)/lib -Wl,--no-as-needed,--disable-new-dtags,-rpath,$(LIBTORCH)/lib'
KAFKA_ENV := KAFKA_TEST_JARS='$(KAFKA)/lib'
BUILD := go build -ldflags '-X byline/internal/install.Version=$(VERSION)'

.PHONY: build worker trainer demo test test-kafka chaos chaos-short kafka lint dist env worker-libs trainer-libs

build: worker trainer

worker: worker-libs
	@echo "Building bin/byline" >&2
	@$(WORKER_ENV) $(BUILD) -o bin/ ./cmd/byline

trainer: trainer-libs
	@echo "Building bin/byline-train (the first time, gotch takes about two minutes)" >&2
	@$(TRAINER_ENV) $(BUILD) -o bin/ ./cmd/byline-train

# FILE=... streams your own articles. Otherwise a text by a person joins the
# samples: the Gettysburg Address, which Go ships as test data.
demo: worker
	@bin/byline demo $(if $(FILE),"$(FILE)",--samples $(wildcard $(shell go env GOROOT)/src/compress/testdata/gettysburg.txt))

# The parity tests read these pretrained weights. The tests themselves stay on loopback.
test: trainer
	@bin/byline-train pull intfloat/e5-small-v2 FacebookAI/roberta-base >/dev/null
	@$(TRAINER_ENV) go test -timeout 20m ./...

# These three start Apache Kafka on loopback, and so need Java.
test-kafka: kafka
	@$(KAFKA_ENV) go test -count 1 -timeout 20m ./consumer

# CHAOS='--seed 7' passes flags on; CHAOS=--help lists them.
chaos chaos-short: worker kafka
	@scripts/require.sh kcat
	@go build -o bin/chaos ./internal/chaos
	@$(KAFKA_ENV) bin/chaos $(if $(filter chaos-short,$@),--short) $(CHAOS)

kafka: | $(KAFKA)
	@scripts/require.sh go java

lint: trainer-libs | $(LINTER) $(PYTHON_LINTERS)
	@$(TRAINER_ENV) $(LINTER)/golangci-lint run ./...
	@$(TRAINER_ENV) go vet ./...
	@$(PYTHON_LINTERS)/bin/ruff check --quiet .
	@PYTHONPATH=$(PYTHON_LINTERS) python3 -m mypy $$(git ls-files '*.py')

DIST := byline-$(VERSION)-linux-amd64$(if $(filter cuda,$(DEVICE)),-cuda)
dist: worker
	@rm -rf dist/$(DIST) && mkdir -p dist/$(DIST)/bin dist/$(DIST)/lib/onnxruntime
	@cp bin/byline dist/$(DIST)/bin
	@cp $(ORT)/lib/* $(ORT)/LICENSE $(ORT)/ThirdPartyNotices.txt dist/$(DIST)/lib/onnxruntime
	@cp -R --parents README.md LICENSE docs models/default dist/$(DIST)
	@tar -C dist --owner=0 --group=0 -czf dist/$(DIST).tar.gz $(DIST) && rm -r dist/$(DIST)
	@echo dist/$(DIST).tar.gz

# eval "$(make -s env)" lets plain go commands and editors build everything.
env: trainer-libs
	@echo "export $(TRAINER_ENV)"

# The binaries look for these in lib/, beside bin/.
worker-libs: | $(ORT) $(TOKENIZERS)
	@scripts/require.sh go gcc g++
	@mkdir -p lib && ln -sfn $(ORT)/lib lib/onnxruntime

trainer-libs: worker-libs | $(LIBTORCH) $(STUBS) $(WORDNET) $(COMPAT)
	@ln -sfn $(WORDNET) lib/wordnet

$(COMPAT):
	@mkdir -p $(@D) && cp scripts/gotch-compat.h $@

$(CACHE)/%:
	@scripts/native.sh $(*D) $(*F) $@
