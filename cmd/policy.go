package cmd

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/dropin"
	"github.com/ibdoctor/ibdoctor/internal/host/history/store"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/words"
)

const (
	defaultConfig = "/etc/ibdoctor/ibdoctor.conf"
	rootsStore    = store.Dir("/var/lib/ibdoctor")
)

// readPolicy applies the configuration, and then the flags. After an error in the
// configuration, it returns what the flags alone say.
func (inv *invocation) readPolicy(c *cli.Context) (policy.Policy, error) {
	site, all := inv.defaultPolicy(c), policy.Settings()
	fileErr := inv.readConfig(c, &site, all)
	if fileErr != nil {
		site = inv.defaultPolicy(c)
	}
	for _, s := range all {
		if !c.IsSet(s.Name) {
			continue
		}
		if err := s.Apply(&site, c.String(s.Name)); err != nil {
			return site, misuse(c, "--%s: %w", s.Name, err)
		}
	}
	return site, fileErr
}

// defaultPolicy has the M_Key of this machine's infiniband-diags.
func (inv *invocation) defaultPolicy(c *cli.Context) policy.Policy {
	site := policy.Default()
	if inv.isAboutThisMachine(c) {
		site.MKey = dropin.ConfiguredMKey()
	}
	return site
}

func (inv *invocation) isAboutThisMachine(c *cli.Context) bool {
	return inv.from(c) == "" && !inv.elsewhere
}

// readConfig takes this machine's file only for a question about this machine.
func (inv *invocation) readConfig(c *cli.Context, site *policy.Policy, all []policy.Setting) error {
	name := c.String("config")
	if name == "" && !inv.isAboutThisMachine(c) {
		return nil
	} else if name == "" {
		name = defaultConfig
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe without a writer must not block the opening
	if errors.Is(err, fs.ErrNotExist) && !c.IsSet("config") {
		return nil
	} else if err == nil {
		defer file.Close()
		content := bufio.NewReader(file)
		if _, err = content.Peek(1); errors.Is(err, io.EOF) && isPipe(file) {
			err = errors.New("it is a pipe, and nothing had been written to it")
		} else {
			err = site.Read(content, all, c.IsSet)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot use the configuration %s: %w", name, words.WithoutPath(err))
	}
	return nil
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// store is where this run's history is, or empty if it has none.
func (inv *invocation) store(c *cli.Context, site policy.Policy) store.Dir {
	switch {
	case site.NoHistory, inv.from(c) != "" && !c.IsSet("state"):
		return ""
	case site.State != "":
		return store.Dir(site.State)
	case os.Geteuid() == 0:
		return rootsStore
	}
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return rootsStore // which can at least be read
		}
		base = filepath.Join(home, ".local/state")
	}
	// On a cluster, all nodes share one home directory.
	name, _ := os.Hostname()
	name, _, _ = strings.Cut(name, ".")
	return store.Dir(filepath.Join(base, "ibdoctor", filepath.Clean("/"+name)))
}
