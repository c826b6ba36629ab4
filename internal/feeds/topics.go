package feeds

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdshare"
	"github.com/sdgate/sdgate/internal/xtm"
)

var errMixed = errors.New("the fragments differ in prefix, xml:base or XTM version")

// writeTopicMap gathers the fragments on disk first, since a topic is also a stub in others.
// Only then is the map's version known, so it is here that Accept is settled.
func (q *request) writeTopicMap(out *bufio.Writer, end bridge.Position, prefix, stored string) error {
	topics := xtm.NewStore(q.scratchDir, prefix, math.MaxInt)
	defer func() { topics.Close() }()
	err := q.eachResource(end, func(f *bridge.Fragment) error { return addTopic(topics, f, prefix) })
	if errors.Is(err, errMixed) {
		topics.Close()
		topics = xtm.NewStore(q.scratchDir, prefix, math.MaxInt)
		err = q.eachResource(end, func(f *bridge.Fragment) error { return addUpgraded(topics, f) })
	}
	if err != nil {
		return err
	}

	version := cmp.Or(topics.Version(), sdshare.Param(stored, "version"))
	mediaType := sdshare.XTMVersionType(version)
	if negotiate(q.w, q.r, aliasesOf(mediaType)...) == "" {
		return nil
	}
	q.w.Header().Set("Content-Type", withCharset(mediaType))
	if topics.Version() == "" {
		_, err := out.Write(xtm.Empty(version))
		return err
	}
	if err := topics.Sort(q.ctx); err != nil {
		return err
	}
	return topics.WriteMap(out)
}

// addTopic adds a fragment as it is, or returns errMixed if that would change its meaning.
func addTopic(topics *xtm.Store, f *bridge.Fragment, prefix string) error {
	if sdshare.SyntaxOf(f.MediaType) != sdshare.XTM {
		return fmt.Errorf("its fragment is %s, which is not XTM", f.MediaType)
	}
	s, root, err := sdshare.OpenLogged(f)
	if err != nil {
		return err
	}
	if f.Prefix != prefix || !topics.Takes(root) {
		return errMixed
	}
	return topics.Add(s, root)
}

func addUpgraded(topics *xtm.Store, f *bridge.Fragment) (err error) {
	if sdshare.SyntaxOf(f.MediaType) == sdshare.XTM {
		f.Body, err = xtm.Upgrade(f.Body, f.Prefix)
		if err != nil {
			return err
		}
	}
	return addTopic(topics, f, f.Prefix) // no link depends on its prefix any more
}
