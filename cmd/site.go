package cmd

import (
	"github.com/urfave/cli/v2"

	"github.com/ibdoctor/ibdoctor/internal/finding"
	"github.com/ibdoctor/ibdoctor/internal/policy"
	"github.com/ibdoctor/ibdoctor/internal/report"
	"github.com/ibdoctor/ibdoctor/internal/verdict"
)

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
