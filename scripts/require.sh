#!/usr/bin/env bash
# Checks that each named prerequisite is there, and gives a one-line remedy if not.
set -u

missing() {
	echo "Byline needs $1" >&2
	exit 1
}
# at_least HAVE WANT compares dotted versions.
at_least() { [ "$(printf '%s\n' "$2" "$1" | sort -V | head -n 1)" = "$2" ]; }

[ "$(uname -sm)" = "Linux x86_64" ] || missing "Linux on x86-64: build it in a linux/amd64 container or virtual machine."
for tool; do
	case $tool in
	go)
		version=$(go env GOVERSION 2>/dev/null)
		at_least "${version#go}" 1.26 || missing "Go 1.26 or later: install it from https://go.dev/dl and add it to PATH."
		;;
	cargo)
		version=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
		at_least "$version" 1.85 || missing "Rust 1.85 or later, to build the tokenizer: install it from https://rustup.rs."
		;;
	java)
		version=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
		at_least "$version" 17 || missing "Java 17 or later, to run Kafka: sudo apt-get install default-jre-headless"
		;;
	mvn) command -v mvn >/dev/null || missing "Maven, to download Kafka: sudo apt-get install maven" ;;
	pip) python3 -m pip --version >/dev/null 2>&1 || missing "pip, to download native libraries: sudo apt-get install python3-pip" ;;
	gcc | g++) command -v "$tool" >/dev/null || missing "$tool: sudo apt-get install build-essential" ;;
	flock) command -v flock >/dev/null || missing "flock: sudo apt-get install util-linux" ;;
	*) command -v "$tool" >/dev/null || missing "$tool: sudo apt-get install $tool" ;;
	esac
done
