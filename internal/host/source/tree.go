package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/gather"
)

// gatherTree reads a directory that is laid out like a host's root.
func (r Request) gatherTree(ctx context.Context, dir string) (*host.Facts, error) {
	root, err := findRoot(dir)
	if err != nil {
		return nil, err
	}
	facts, err := gather.Read(ctx, root, r.Wants, r.Deadline, r.Held...)
	if err != nil {
		return nil, err
	}
	if err := addSosreport(facts, root); err != nil {
		return nil, err
	}
	noListing := facts.FunctionCount.Lacks(fact.NotCaptured) && facts.DeviceCount.Lacks(fact.NotCaptured)
	if noListing && len(facts.Devices) == 0 && !facts.Log.Known() {
		return nil, errors.New("it holds neither sys/class/infiniband nor sys/bus/pci/devices, nor an sosreport's ibstat or lspci; " +
			"run ibdoctor snapshot on that host instead")
	}
	return facts, facts.CheckSize()
}

// findRoot returns the directory that holds sys/ or sos_commands/: dir, or one just below it.
func findRoot(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	isRoot := func(dir string) bool {
		return slices.ContainsFunc([]string{"sys", sosCommands}, func(name string) bool {
			_, err := os.Lstat(filepath.Join(dir, name))
			return err == nil
		})
	}
	if isRoot(dir) {
		return dir, nil
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !e.IsDir() || !isRoot(filepath.Join(dir, e.Name())) })
	switch len(entries) {
	case 0:
		return "", errors.New("there is no sys/ in it; " + acceptedSources)
	case 1:
		return filepath.Join(dir, entries[0].Name()), nil
	default:
		return "", fmt.Errorf("it holds %d hosts; unpack it if it is an archive, and give one host's directory, such as %s",
			len(entries), entries[0].Name())
	}
}
