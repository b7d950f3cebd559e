// Package install finds the files that are installed beside the binaries, so
// that they run from any folder with no environment set.
package install

import (
	"os"
	"path/filepath"
	"testing"
)

// Version is the release that this binary was built from. The Makefile sets it.
var Version = "dev"

// Model is the folder of the shipped bundle.
func Model() string { return Path("models", "default") }

// ONNXRuntime is the shared library that the scorer loads.
func ONNXRuntime() string { return Path("lib", "onnxruntime", "libonnxruntime.so") }

// WordNet is the folder of the trainer's default thesaurus.
func WordNet() string { return Path("lib", "wordnet") }

// Path joins elements to the folder that holds bin/, lib/ and models/.
func Path(elem ...string) string {
	return filepath.Join(append([]string{root()}, elem...)...)
}

func root() string {
	if testing.Testing() {
		// A test binary lives in a temporary folder, but runs inside the checkout.
		for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
				return dir
			}
		}
	}
	exe, _ := os.Executable() // Without /proc the paths are relative, and opening them says so.
	return filepath.Dir(filepath.Dir(exe))
}
