package bridge_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sdgate/sdgate/bridge"
	"github.com/sdgate/sdgate/internal/sdtest"
)

func TestDamageToTheStoreIsNoticedAndTheRestIsRead(t *testing.T) {
	t.Parallel()
	const resources = 250 // in four blocks
	opts := bridge.Options{Dir: t.TempDir()}
	r := open(t, connect(t, opts))
	r.append(numbered(resources, strings.Repeat("x", 100_000)))
	end := r.writer.End()
	r.conn.Close()

	for name, damage := range sdtest.Damages {
		for _, keepsIndex := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", with a copy of the index: ", keepsIndex), func(t *testing.T) {
				damaged := bridge.Options{Dir: t.TempDir()}
				sdtest.Must(t, os.CopyFS(damaged.Dir, os.DirFS(opts.Dir)))
				if !keepsIndex {
					sdtest.Must(t, os.RemoveAll(filepath.Join(damaged.Dir, "index")))
				}
				damage(t, damaged.Dir, streamName)
				r := open(t, connect(t, damaged))
				if err := r.Require(t.Context(), end); !errors.Is(err, bridge.ErrLost) {
					sdtest.Must(t, err)
				}

				read, reader := 0, r.Reader(bridge.Position{})
				for f, err := reader.Next(t.Context(), 0); f != nil || err != nil; f, err = reader.Next(t.Context(), 0) {
					if f != nil {
						read++
					} else if !errors.Is(err, bridge.ErrLost) {
						t.Fatal(err)
					}
				}
				loss := r.gaps().Loss
				if read == 0 || read == resources || loss == "" {
					t.Fatalf("%d are read, and the loss is %q", read, loss)
				}
				if want := fmt.Sprint(resources-read, " resources are missing"); !strings.Contains(loss, "cut short") && !strings.Contains(loss, want) {
					t.Errorf("the loss is %q, want %q", loss, want)
				}

				// It is recorded once, and outlasts a restart.
				sdtest.Must(t, r.writer.CatchUp(t.Context()))
				r.append("later=1")
				gaps := r.gaps()
				r.conn.Close()
				sdtest.Must(t, os.RemoveAll(filepath.Join(damaged.Dir, "index")))
				r = open(t, connect(t, damaged))
				sdtest.Expect(t, "the gaps", r.gaps(), gaps)
				sdtest.Expect(t, "the resources", r.writer.Resources(), read+1)
			})
		}
	}
}

func TestAStreamWhoseMetadataIsLostKeepsItsMessages(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{Dir: t.TempDir()}
	before := open(t, connect(t, opts))
	before.append("a=1 b=1")
	before.conn.Close()
	sdtest.Must(t, os.Truncate(filepath.Join(sdtest.StreamDir(opts.Dir, streamName), "meta.inf"), 0))

	r := open(t, connect(t, opts))
	sdtest.Must(t, r.Verify(t.Context(), before.writer.End()))
	r.append("c=1")
	r.expect("a=1 b=1 c=1")
	sdtest.Expect(t, "the gaps", r.gaps(), bridge.Gaps{})
}

func TestAnOlderStateThatTakesALostOnesPlaceEqualsNothing(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	sdtest.Must(t, r.SetHistory(t.Context(), time.Hour))
	r.append("a=1 a=2 b=1")
	sdtest.Must(t, r.stream().DeleteMsg(t.Context(), 2))

	r = r.restart()
	if loss := r.gaps().Loss; !strings.Contains(loss, "which resources are out of date is unknown") {
		t.Errorf("the loss is %q", loss)
	}
	sdtest.Expect(t, "the changes", r.append("a=1"), 1) // a subscriber may hold a=2
	sdtest.Expect(t, "the changes after that", r.append("a=1"), 0)
}

func TestAHoleThatOpensUnderAReaderEndsItsRead(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	r.append("a=1 a=2 b=1 c=1")
	r = r.restart()
	reader := r.Reader(bridge.Position{})
	expectNext(t, reader, "a=2")
	sdtest.Must(t, r.stream().DeleteMsg(t.Context(), 3))

	_, err := reader.Next(t.Context(), 0)
	expectError(t, err, bridge.ErrLost)
	expectText(t, err, "1 resources are missing")
	expectNext(t, reader, "c=1")
	_, err = r.writer.Append(t.Context(), fragments("d=1"))
	expectError(t, err, bridge.ErrConflict)
}

func TestAPurgedStreamIsDamage(t *testing.T) {
	r := embedded(t)
	r.append("a=1 b=1")
	sdtest.Must(t, r.stream().Purge(t.Context()))
	if loss := r.gaps().Loss; !strings.Contains(loss, "lacks all of its changes") {
		t.Errorf("the loss is %q", loss)
	}
	open(t, r.conn).append("c=1")
	r.expect("c=1")
}

func TestADamagedCopyOfTheIndexIsLeftAlone(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{Dir: t.TempDir()}
	r := open(t, connect(t, opts))
	r.append(numbered(300, "1"))
	r.conn.Close()
	files, _ := filepath.Glob(filepath.Join(opts.Dir, "index", "*"))
	content, err := os.ReadFile(files[0])
	sdtest.Must(t, err)
	for i := len(content) / 2; i < len(content)/2+64; i++ {
		content[i]++
	}
	sdtest.Must(t, os.WriteFile(files[0], content, 0o600))

	r = open(t, connect(t, opts))
	sdtest.Expect(t, "the changes", r.append(numbered(300, "1")), 0)
}

func TestTheHorizonOutlastsTheLossOfItsMessage(t *testing.T) {
	t.Parallel()
	r := external(t, sdtest.StartNATS(t))
	r.append("a= b=1")
	sdtest.Must(t, r.ExpireDeletions(t.Context(), r.writer.End()))
	r.append("c=1")
	horizon := r.gaps().Horizon
	sdtest.Must(t, r.stream().DeleteMsg(t.Context(), 3))

	for range 2 {
		r = r.restart()
		r.expect("b=1 c=1")
		sdtest.Expect(t, "the horizon", r.gaps().Horizon, horizon)
		sdtest.Expect(t, "where the damage is recorded", r.gaps().Damage.Sequence, 5)
	}
}

func TestADeletionAfterACutBehindTheHorizonDoesNotExpire(t *testing.T) {
	t.Parallel()
	opts := bridge.Options{Dir: t.TempDir()}
	r := open(t, connect(t, opts))
	r.append("kept=1 gone=1")
	r.conn.Close()
	messages := filepath.Join(sdtest.StreamDir(opts.Dir, streamName), "msgs")
	early := filepath.Join(t.TempDir(), "msgs")
	sdtest.Must(t, os.CopyFS(early, os.DirFS(messages)))

	r = open(t, connect(t, opts))
	r.append(numbered(20, "1") + " expired=")
	sdtest.Must(t, r.ExpireDeletions(t.Context(), r.writer.End()))
	end := r.writer.End()
	r.conn.Close()
	sdtest.Must(t, os.RemoveAll(messages))
	sdtest.Must(t, os.Rename(early, messages))

	r = open(t, connect(t, opts))
	expectError(t, r.Require(t.Context(), end), bridge.ErrLost)
	sdtest.Must(t, r.writer.CatchUp(t.Context()))
	r.append("gone=")
	sdtest.Must(t, r.writer.Fence(t.Context()))
	r.expect("kept=1 gone=")
	r.restored(nil).expect("kept=1 gone=")
}
