PYTHON ?= python$(file <.python-version)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# ansible-core warns of its own imports.
export PYTHONWARNINGS := ignore:DSA is deprecated
LINK := .cache/collections/ansible_collections/gridwarden/sge
ON_LOCALHOST := -i localhost, -c local -e ansible_python_interpreter='$(CURDIR)/.venv/bin/python'

.PHONY: demo unit test lint dist bench soak sandbox sandbox-shell sandbox-down packages

demo: .venv/runtime $(LINK)
	ansible-playbook $(ON_LOCALHOST) gridwarden.sge.preview -e @demo/policy.yml -e gridwarden_src='$(CURDIR)/demo/cluster.json'

unit: .venv/dev
	pytest -n 2 tests/unit

test: lint packages
	tools/oldest-python
	pytest -n 3 --dist loadgroup $(TESTS)

lint: .venv/dev $(LINK)
	ruff check .
	ruff format --check .
	mypy
	ansible-lint --offline --profile production
	antsibull-changelog lint
	antsibull-docs lint-collection-docs --plugin-docs .
	tools/sanity

dist: .venv/runtime
	mkdir -p dist
	ansible-galaxy collection build --force --output-path dist
	python plugins/plugin_utils/_archive.py dist/gridwarden.pyz

bench: .venv/dev $(LINK) packages
	python -m benchmarks $(BENCH)

soak: .venv/dev packages
	SOAK_SECONDS=1200 pytest -s tests/live/test_soak.py

sandbox: .venv/runtime $(LINK) packages
	python -m tests.lab.sandbox up

sandbox-shell sandbox-down:
	python -m tests.lab.sandbox $(@:sandbox-%=%)

packages:
	tools/install-packages

.venv/runtime: requirements.txt
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet 'ansible-core>=2.22' -r requirements.txt
	touch $@

.venv/dev: requirements-dev.txt .venv/runtime
	.venv/bin/pip install --quiet -r requirements-dev.txt
	touch $@

$(LINK):
	mkdir -p $(@D)
	ln -sfn ../../../.. $@
