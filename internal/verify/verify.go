// Package verify compares what a subscriber holds with the logs that it is sent, and has it repaired.
//
// Each side gives an account of each subject. Those are sorted on disk, and then judged one subject
// at a time, so memory does not grow with the collection.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/spool"
	"github.com/sdgate/sdgate/state"
)

const (
	// maxSubject bounds the accounts of one subject, in bytes.
	maxSubject = 64 << 20
	// maxRemembered is how many statements about other subjects are kept from being spooled again.
	maxRemembered = 100_000
)

// Collection is a log that goes into the copy. One that is not Compared only explains what is there.
type Collection struct {
	Name     string
	Log      *bridge.Log
	Compared bool
	Target   state.Target
	// Passed is a sequence up to which all had been delivered when the copy was read.
	Passed uint64
	// MayLack says why a resource that the log does not know may exist all the same.
	MayLack string
	Failing []bridge.Identifier // those that its source lists and does not give

	Result state.Verification
	end    bridge.Position
}

// Progress is how far a verification has come. Total is zero if it is unknown.
type Progress struct {
	Phase string `json:"phase"`
	Done  int    `json:"done"`
	Total int    `json:"total,omitempty"`
}

// Comparison is of one copy, such as a graph or an export. Have it read the copy, and then call
// Finish. Close it after use.
type Comparison struct {
	dir         string
	collections []*Collection
	asOf        time.Time // when the reading of the copy began
	progress    func(Progress)

	accounts, findings *spool.Spool

	first        int             // of the collections that are compared
	mayLack      string          // of any
	latest       timing          // of any state
	saidOfOthers map[string]bool // by predicate
	remembered   map[spool.Key]bool
	caveat       string // about the copy, unless something has changed meanwhile
}

// New returns a comparison with its scratch files in dir.
func New(dir string, collections []*Collection, asOf time.Time, progress func(Progress)) *Comparison {
	c := &Comparison{
		dir: dir, collections: collections, asOf: asOf, progress: progress, accounts: spool.New(dir), findings: spool.New(dir),
		first: slices.IndexFunc(collections, func(c *Collection) bool { return c.Compared }), saidOfOthers: map[string]bool{"": true}, remembered: map[spool.Key]bool{},
	}
	for _, collection := range collections {
		c.mayLack = cmp.Or(c.mayLack, collection.MayLack)
	}
	return c
}

// Close frees the disk space.
func (c *Comparison) Close() {
	c.accounts.Close()
	c.findings.Close()
}

func (c *Comparison) add(accounts ...*account) error {
	for _, a := range accounts {
		if err := c.accounts.Add(a.key(), a.encode()); err != nil {
			return err
		}
	}
	return nil
}

// Finish reads the logs, which by now have every change that the copy may have. It passes on each
// finding, and fills in the results.
func (c *Comparison) Finish(ctx context.Context, report func(Finding) error) error {
	for i := range c.collections {
		if err := c.readLog(ctx, i); err != nil {
			return err
		}
	}
	if c.caveat != "" && c.latest == settled {
		return fmt.Errorf("%s, so its result may have been cut short", c.caveat)
	}
	if err := c.judge(ctx); err != nil {
		return err
	}
	for group, err := range c.findings.All(maxSubject) {
		if err != nil {
			return err
		}
		f := c.decodeWorst(group.Values)
		count(&c.collections[f.collection].Result, f)
		if f.Kind != UnderWay {
			if err := report(f); err != nil {
				return err
			}
		}
	}
	for _, collection := range c.collections {
		conclude(&collection.Result)
	}
	return nil
}

func (c *Comparison) readLog(ctx context.Context, i int) (err error) {
	collection := c.collections[i]
	collection.end, err = collection.Log.End(ctx)
	if err != nil {
		return err
	}
	for _, id := range collection.Failing {
		if err := c.add(&account{side: own, subject: id, resource: id, collection: i, deleted: true, excuse: "a change to it is stuck at the source"}); err != nil {
			return err
		}
	}
	reader := collection.Log.Reader(bridge.Position{})
	defer reader.Close()
	for done := 1; ; done++ {
		f, err := reader.Next(ctx, 0)
		if f == nil {
			return err
		}
		c.progress(Progress{"reading the log of " + collection.Name, done, done + int(reader.Pending())})
		if err := c.add(c.accountsOfLogged(i, f)...); err != nil {
			return err
		}
	}
}

func (c *Comparison) accountsOfLogged(i int, f *bridge.Fragment) []*account {
	collection := c.collections[i]
	like := account{side: foreign, resource: f.Identifiers[0], collection: i}
	if f.Position.Sequence > collection.Passed {
		like.timing = waiting
		if f.Position.Logged.After(c.asOf) {
			like.timing = underWay
		}
	}
	c.latest = max(c.latest, like.timing)
	isLate := f.Position.Sequence > collection.end.Sequence
	if !f.Deleted && !isLate {
		collection.Result.Resources++
	}

	var accounts []*account
	switch {
	case f.Deleted || isLate: // reading no more of those ends the chase after a busy log
	case sdshare.SyntaxOf(f.MediaType) == sdshare.XTM:
		accounts = c.accountsOfLoggedTopic(like, f)
	default:
		statements, err := sdshare.Statements(f)
		if err != nil {
			like.caveat = err.Error()
		}
		accounts = accountsOf(like, statements)
	}

	names := slices.Clone(f.Identifiers)
	for _, former := range f.Former {
		if like.timing != settled {
			names = append(names, former.Identifier)
		}
	}
	bySubject := map[bridge.Key]*account{}
	for _, a := range accounts {
		bySubject[a.subject.Key()] = a
	}
	for _, id := range names {
		a := bySubject[id.Key()]
		if a == nil {
			a = new(like)
			a.subject, accounts = id, append(accounts, a)
		}
		a.side, a.deleted = own, f.Deleted
	}
	return slices.DeleteFunc(accounts, c.isRepeat)
}

// isRepeat drops what many fragments say alike of one subject, such as the label of a shared type.
func (c *Comparison) isRepeat(a *account) bool {
	if a.side == own {
		return false
	}
	said := fmt.Append(nil, a.collection, a.timing)
	for _, p := range a.pieces {
		said, c.saidOfOthers[p.predicate] = append(said, p.digest...), true
	}
	if whole, isPart := wholeOf(a.subject); isPart && whole.Key() == a.resource.Key() {
		return false
	}
	name := spool.KeyOf(string(said))
	repeat := c.remembered[name]
	if len(c.remembered) < maxRemembered {
		c.remembered[name] = true
	}
	return repeat
}

func (c *Comparison) judge(ctx context.Context) error {
	if err := c.accounts.Sort(ctx); err != nil {
		return err
	}
	for group, err := range c.accounts.All(maxSubject) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		c.progress(Progress{"comparing", group.Ordinal + 1, c.accounts.Keys()})
		s := subject{Comparison: c, accounts: decodeAccounts(group.Values)}
		if group.Cut {
			s.accounts[0].caveat = "too much is said of it"
		}
		isResource := slices.ContainsFunc(s.accounts, func(a *account) bool { return a.side == own })
		if whole, isPart := wholeOf(s.accounts[0].subject); isPart && !isResource {
			if group, err := c.accounts.Get(keyOf(whole), maxSubject); err != nil {
				return err
			} else if group != nil {
				s.ofWhole = slices.DeleteFunc(decodeAccounts(group.Values), func(a *account) bool { return a.side != own })
			}
		}
		for _, f := range s.judge() {
			if err := c.findings.Add(spool.KeyOf(fmt.Sprint(f.collection, f.id.Key())), f.encode()); err != nil {
				return err
			}
		}
	}
	return c.findings.Sort(ctx)
}
