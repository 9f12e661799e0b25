package cmd

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/dropin"
	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/sys/patherr"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

const defaultConfig = "/etc/ibdoctor/ibdoctor.conf"

// readPolicy applies the configuration, and then the flags. After an error in the
// configuration, it returns what the flags alone say.
func (inv *invocation) readPolicy(c *cli.Context) (policy.Policy, error) {
	site := inv.defaultPolicy(c)
	fileErr := inv.readConfig(c, &site)
	if fileErr != nil {
		site = inv.defaultPolicy(c)
	}
	for _, s := range policy.Settings() {
		if !c.IsSet(s.Name) {
			continue
		}
		value := c.String(s.Name)
		if s.List {
			value = inv.line.list(s.Name)
		}
		if err := s.Apply(&site, value); err != nil {
			return site, usageErrorf(c, "--%s: %w", s.Name, err)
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
	return inv.from(c) == "" && !inv.otherHosts
}

// readConfig reads this machine's default file only if the run is about this machine.
func (inv *invocation) readConfig(c *cli.Context, site *policy.Policy) error {
	if !c.IsSet("config") && !inv.isAboutThisMachine(c) {
		return nil
	}
	name := cmp.Or(c.String("config"), defaultConfig)
	err := readConfigFile(name, site, c.IsSet)
	if err == nil || errors.Is(err, fs.ErrNotExist) && !c.IsSet("config") {
		return nil
	}
	return fmt.Errorf("cannot use the configuration %s: %w", name, patherr.Cause(err))
}

func readConfigFile(name string, site *policy.Policy, overridden func(key string) bool) error {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe without a writer must not block the open
	if err != nil {
		return err
	}
	defer file.Close()
	content := bufio.NewReader(file)
	if _, err := content.Peek(1); errors.Is(err, io.EOF) {
		if info, err := file.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return errors.New("it is a pipe, and nothing had been written to it")
		}
	}
	return site.Read(content, policy.Settings(), overridden)
}

// A site is the settings under which a command reaches its verdict.
type site struct {
	policy.Policy
	command    string
	notApplied finding.Result // says why the configuration was not applied, if it was not
}

// readSite is readPolicy for a command that someone may be running in an emergency:
// an error in the default configuration file does not stop it.
func (inv *invocation) readSite(c *cli.Context) (s site, err error) {
	s.command = c.Command.Name
	s.Policy, err = inv.readPolicy(c)
	if err != nil && !c.IsSet("config") && !isUsageError(err) {
		s.notApplied.Skip(finding.CheckConfig, finding.Subject{}, err.Error())
		return s, nil
	}
	return s, err
}

func (s site) envelope(question verdict.Question, hostName string, result finding.Result) report.Envelope {
	result.Merge(s.notApplied)
	return report.New(s.command, hostName, verdict.Decide(question, result, s.Policy))
}

// completed is the verdict of a command that diagnoses nothing, once it has done its job.
func completed(job finding.Check, open ...finding.NotChecked) verdict.Verdict {
	result := finding.Result{NotChecked: open}
	result.Complete(job)
	return verdict.Decide(verdict.Question{Own: []finding.Check{job}}, result, policy.Policy{})
}
