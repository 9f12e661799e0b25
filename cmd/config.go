package cmd

import (
	"bufio"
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
		return fmt.Errorf("cannot use the configuration %s: %w", name, patherr.Cause(err))
	}
	return nil
}

func isPipe(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeNamedPipe != 0
}

// A site is the settings under which a command comes to its verdict.
type site struct {
	policy.Policy
	command string
	unread  finding.Result // says why the configuration was not applied, if it was not
}

// readSite is readPolicy for a command that someone may be running in an emergency:
// a mistake in a file that they did not name does not stop it.
func (inv *invocation) readSite(c *cli.Context) (s site, err error) {
	s.command = c.Command.Name
	s.Policy, err = inv.readPolicy(c)
	if err != nil && !c.IsSet("config") && !isUsageError(err) {
		s.unread.Skip(finding.CheckConfig, finding.Subject{}, err.Error())
		return s, nil
	}
	return s, err
}

func (s site) decide(question verdict.Question, result finding.Result) verdict.Verdict {
	result.Merge(s.unread)
	return verdict.Decide(question, result, s.Policy)
}

func (s site) envelope(question verdict.Question, hostName string, result finding.Result) report.Envelope {
	return report.New(s.command, hostName, s.decide(question, result))
}

// done is the verdict of a command that judges nothing, once it has done its one job.
func done(job finding.Check, open ...finding.NotChecked) verdict.Verdict {
	result := finding.Result{NotChecked: open}
	result.Complete(job)
	return verdict.Decide(verdict.Question{Own: []finding.Check{job}}, result, policy.Policy{})
}
