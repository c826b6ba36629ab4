package dump

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/sdgate/sdgate/internal/fill"
	"github.com/sdgate/sdgate/internal/origin"
	"github.com/sdgate/sdgate/internal/worker"
	"github.com/sdgate/sdgate/state"
)

// NewWorker implements origin.Origin.
func (s *Settings) NewWorker(env origin.Env) (origin.Worker, error) {
	place, err := s.open(env)
	if err != nil {
		return nil, err
	}
	source, asked := s.hash(env), new(worker.Action)
	return origin.NewWorker(env, "dump", func(ctx context.Context, job *fill.Job, status *origin.Status) (worker.Session, error) {
		if job.Cursor.Source != source || job.Writer.Summary().Restore.Held {
			job.Cursor.Source, job.Cursor.Export = source, state.Export{}
		}
		if err := job.Take(ctx); err != nil {
			return nil, err
		}
		started := &session{settings: s, env: env, place: place, job: job, status: status, asked: asked, seen: job.Cursor.Export}
		started.show()
		return started, nil
	}), nil
}

// hash is of all that decides what an export means.
func (s *Settings) hash(env origin.Env) string {
	meaning, _ := json.Marshal(env.Export.Table) // it has only strings and flags
	sum := sha256.Sum256(fmt.Appendf(meaning, "%q %q %q %v", s.URL, s.File, s.Type, env.Export.MaxDelete))
	return fmt.Sprintf("dump-%x", sum[:16])
}
