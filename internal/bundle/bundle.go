package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"byline/internal/text"
)

// Bundle is a manifest and the folder that holds its files.
type Bundle struct {
	Manifest
	Dir string
}

// Open reads a bundle and verifies every file against its checksum.
func Open(dir string) (*Bundle, error) {
	b := &Bundle{Dir: dir}
	if err := b.read(); err != nil {
		return nil, fmt.Errorf("model bundle %s: %w", dir, err)
	}
	return b, nil
}

func (b *Bundle) read() error {
	data, err := os.ReadFile(b.Path(ManifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("no %s there: give --model a folder written by `byline-train fit`", ManifestFile)
	} else if err != nil {
		return err
	}
	// The format comes first, since a later one may not fit this Manifest.
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil {
		return fmt.Errorf("%s is damaged (%w): copy the bundle again", ManifestFile, err)
	}
	if head.Format != Format {
		return fmt.Errorf("its format is %d and this release reads %d: upgrade Byline", head.Format, Format)
	}
	if err := json.Unmarshal(data, &b.Manifest); err != nil {
		return fmt.Errorf("%s: %w", ManifestFile, err)
	}
	if err := b.validate(); err != nil {
		return err
	}
	if sum, err := digest(data); err != nil || !strings.HasSuffix(b.Version, "-"+sum) {
		return fmt.Errorf("%s was changed after version %s was sealed: copy the bundle again", ManifestFile, b.Version)
	}
	for name, want := range b.Files {
		got, err := checksum(b.Path(name))
		if err != nil {
			return fmt.Errorf("%w: copy the bundle again", err)
		}
		if got != want {
			return fmt.Errorf("%s does not match its checksum: copy the bundle again", name)
		}
	}
	return nil
}

// Path is where a file of the bundle is.
func (b *Bundle) Path(name string) string { return filepath.Join(b.Dir, name) }

// Read returns a file that the manifest lists.
func (b *Bundle) Read(name string) ([]byte, error) {
	if !b.Has(name) {
		return nil, fmt.Errorf("model bundle %s does not list %s", b.Dir, name)
	}
	return os.ReadFile(b.Path(name))
}

// Add writes a file into the bundle and lists it.
func (b *Bundle) Add(name string, data []byte) error {
	if b.Files == nil {
		b.Files = map[string]string{}
	}
	sum := sha256.Sum256(data)
	b.Files[name] = hex.EncodeToString(sum[:])
	return os.WriteFile(b.Path(name), data, 0o644)
}

// Remove deletes a file from the bundle.
func (b *Bundle) Remove(name string) error {
	delete(b.Files, name)
	return os.Remove(b.Path(name))
}

// Seal writes the manifest, which makes the folder a bundle. The version is
// label and a digest of everything else, so two bundles never share one.
func (b *Bundle) Seal(label string) error {
	b.Format, b.Normalizer = Format, text.Version
	unversioned, err := json.Marshal(b.Manifest)
	if err != nil {
		return err
	}
	sum, err := digest(unversioned)
	if err != nil {
		return err
	}
	b.Version = label + "-" + sum
	if err := b.validate(); err != nil {
		return err
	}
	data, err := json.MarshalIndent(b.Manifest, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(b.Path(ManifestFile), append(data, '\n'), 0o644)
}

// digest covers all of a manifest but its version. It is taken of the JSON with
// sorted keys, so it depends neither on layout nor on this release's Manifest.
func digest(manifest []byte) (string, error) {
	var fields map[string]any
	if err := json.Unmarshal(manifest, &fields); err != nil {
		return "", err
	}
	delete(fields, "version")
	canonical, err := json.Marshal(fields)
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:4]), err
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
