package source

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/ibdoctor/ibdoctor/fact"
	"github.com/ibdoctor/ibdoctor/internal/host"
	"github.com/ibdoctor/ibdoctor/internal/host/paste"
)

// sos copies neither /sys/class/infiniband nor the PCI link files. What it has
// is the output of commands, in files named after them.

const sosCommands = "sos_commands"

var sosOutputs = []string{
	"infiniband/ibstat", "infiniband/ibstatus", "infiniband/ibv_devinfo_-v", "infiniband/ibv_devinfo", "infiniband/ibdev2netdev_-v",
	"pci/lspci_-nnvv", "pci/lspci_-nvv", "host/uptime",
}

// addSosreport fills in whatever the tree lacks.
func addSosreport(facts *host.Facts, root string) error {
	var all []byte
	for _, name := range sosOutputs {
		output, err := readOutput(root, name)
		if err != nil {
			return fmt.Errorf("%s/%s: %w", sosCommands, name, err)
		}
		all = slices.Concat(all, []byte("$ "+name+"\n"), output, []byte("\n"))
	}
	found, err := paste.Read(all)
	if errors.Is(err, paste.ErrNothing) {
		return nil
	} else if err != nil {
		return err
	}

	if date, err := readOutput(root, "date/date"); err == nil && len(date) > 0 {
		facts.Time = fact.From(time.Parse(time.UnixDate, strings.TrimSpace(string(date))))
	}
	if !facts.Uptime.Known() {
		facts.Uptime = found.Uptime
	}
	if len(facts.Functions) == 0 && found.FunctionCount.Known() {
		facts.FunctionCount, facts.Functions = found.FunctionCount, found.Functions
		facts.Bridges, facts.GPUs, facts.VPDs = found.Bridges, found.GPUs, found.VPDs
	}
	if !slices.ContainsFunc(facts.Adapters(), func(a host.Adapter) bool { return len(a.Ports) > 0 }) {
		facts.DeviceCount, facts.Devices = found.DeviceCount, found.Devices
		for _, a := range facts.Adapters() {
			for _, port := range a.Ports {
				// A missing or unreadable file leaves the counters not captured.
				output, _ := readOutput(root, fmt.Sprintf("infiniband/perfquery_-C_%s_-P_%d", a.Device.Name, port.Number))
				facts.Counters[port.Name] = paste.Counters(output)
			}
		}
	}
	return nil
}

// readOutput returns nothing for a command that sos did not run.
func readOutput(root, name string) ([]byte, error) {
	path, err := securejoin.SecureJoin(root, sosCommands+"/"+name)
	if err != nil {
		return nil, err
	}
	if info, _ := os.Stat(path); info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return paste.Limit.ReadAll(file)
}
