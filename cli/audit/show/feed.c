/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Passes records on in batches. Each batch finds the cursor's record again by its hash and opens
 * the log behind it, so a rotation, a restart of the writer and one of our own are all the same.
 *
 * A batch goes no further than the checkpoint that the writer has published. Whole lines past that,
 * even signed ones, are taken back if their commit fails, and others then get their numbers.
 */
#include "cli/audit/show/feed.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/audit/show/cursor.h"
#include "cli/audit/show/feed_output.h"
#include "cli/common/logs/failure.h"
#include "lib/base/file.h"
#include "lib/log/files.h"

#define BATCH_PRINTED 1000
#define BATCH_READ 20000
#define POLL_MILLISECONDS 250
/* With no new checkpoint, the logs themselves are looked at this often. */
#define LOOK_INTERVAL (30 * SECOND)
#define MAX_UNSIGNED (30 * SECOND)

struct feed_source {
	struct log_trust trust;
	uint64_t signed_seq;
	struct stat checkpoint; /* its file, from before it was read */
	uint64_t overdue_seq;   /* that we last warned of */
	int error;              /* in reading */
};

/* A record of the batch, which is done with once the output has arrived up to `written`. */
struct step {
	size_t index;
	struct log_mark mark;
	uint64_t written;
};

struct feed {
	struct listing *listing;
	struct feed_source *sources; /* one for each input */
	struct cursor cursor;
	struct feed_output output;
	struct ARRAY_OF(struct step) steps;
	bool has_more;
};

static struct stat stat_checkpoint(const char *state_dir)
{
	struct stat status;
	char path[PATH_MAX];

	if (path_join(path, state_dir, LOG_CHECKPOINT) || stat(path, &status) < 0)
		return (struct stat){ 0 };
	return status;
}

static bool has_new_checkpoint(const struct feed *feed)
{
	for (size_t i = 0; i < feed->listing->input_count; i++) {
		struct stat now = stat_checkpoint(feed->listing->inputs[i].state_dir);
		const struct stat *then = &feed->sources[i].checkpoint;

		if (now.st_ino != then->st_ino || now.st_ctim.tv_sec != then->st_ctim.tv_sec ||
		    now.st_ctim.tv_nsec != then->st_ctim.tv_nsec)
			return true;
	}
	return false;
}

/* Reads the record after `seq`, if that is signed. */
static void advance(struct feed *feed, size_t index, uint64_t seq)
{
	struct listing_input *input = &feed->listing->inputs[index];
	struct feed_source *source = &feed->sources[index];
	int got;

	input->has_next = false;
	if (seq >= source->signed_seq)
		return;
	/* Only damage puts a higher number before the checkpoint, and must not hold up the rest. */
	do {
		got = listing_advance(feed->listing, input);
	} while (got > 0 && input->next.seq > source->signed_seq &&
		 log_reader_breaks(input->reader));
	input->has_next = input->has_next && input->next.seq <= source->signed_seq;
	source->error = got < 0 ? got : 0;
}

static bool fail_for_checkpoint(struct cli *cli, const char *state_dir)
{
	uint64_t first_seq, last_seq;
	int err = log_find_ends(state_dir, &first_seq, &last_seq);

	if (err || !last_seq)
		audit_fail_to_read(cli, state_dir, err);
	else
		cli_fail(cli,
			 "%s/" LOG_CHECKPOINT " is missing or damaged, so nothing shows which "
			 "records are final: OpenSM writes it again when it next signs",
			 state_dir);
	return false;
}

static bool open_source(struct feed *feed, size_t index)
{
	struct listing *listing = feed->listing;
	struct listing_input *input = &listing->inputs[index];
	struct feed_source *source = &feed->sources[index];
	const struct log_mark *mark = &feed->cursor.marks[index];
	int err;

	if (mark->seq && !cursor_find(&feed->cursor, index))
		return false;
	source->checkpoint = stat_checkpoint(input->state_dir);
	err = log_trust_add_folder(&source->trust, input->state_dir);
	if (!err && !source->trust.anchors.count)
		return fail_for_checkpoint(listing->cli, input->state_dir);
	if (!err)
		err = mark->seq ? log_reader_resume(input->state_dir, &source->trust, mark,
						    &input->reader) :
				  log_reader_open(input->state_dir, &source->trust,
						  listing->period.from, 0, &input->reader);
	if (err) {
		audit_fail_to_read(listing->cli, input->state_dir, err);
		return false;
	}
	source->signed_seq = source->trust.anchors.items->seq;
	source->error = 0;
	advance(feed, index, mark->seq);
	return true;
}

static void close_source(struct feed *feed, size_t index)
{
	log_reader_close(feed->listing->inputs[index].reader);
	feed->listing->inputs[index].reader = NULL;
	log_trust_free(&feed->sources[index].trust);
}

static bool pass_on(struct feed *feed, struct listing_input *input, struct buf *line)
{
	struct step step = { .index = (size_t)(input - feed->listing->inputs),
			     .mark = log_reader_mark(input->reader, &input->next) };

	buf_reset(line);
	if (listing_format(feed->listing, input, line)) {
		buf_putc(line, '\n');
		if (!feed_output_write(&feed->output, line))
			return false;
	}
	step.written = feed->output.written;
	array_add(&feed->steps, step);
	advance(feed, step.index, step.mark.seq);
	return true;
}

static void print_batch(struct feed *feed)
{
	struct listing *listing = feed->listing;
	struct listing_input *input;
	struct buf line = { 0 };

	listing->shown = 0;
	array_reset(&feed->steps);
	for (size_t count = 0; count < BATCH_READ && listing->shown < BATCH_PRINTED; count++)
		if (!(input = listing_earliest(listing)) || !pass_on(feed, input, &line))
			break;
	feed->has_more = listing_earliest(listing) != NULL;
	if (feed->steps.failed)
		feed->output.error = -ENOMEM;
	buf_free(&line);
}

static bool move_cursor(struct feed *feed)
{
	const struct step *steps = feed->steps.items;
	size_t count = feed->steps.count;
	uint64_t arrived;

	if (!count)
		return true;
	arrived = feed->cursor.path ? feed_output_settle(&feed->output) : feed->output.written;
	for (size_t i = 0; i < count && steps[i].written <= arrived; i++)
		feed->cursor.marks[steps[i].index] = steps[i].mark;
	return cursor_save(&feed->cursor);
}

/* A feed that waits for a signature must not look like a quiet one. */
static void warn_if_overdue(struct feed *feed, size_t index)
{
	struct listing_input *input = &feed->listing->inputs[index];
	struct feed_source *source = &feed->sources[index];
	struct log_line line;

	if (feed->cursor.marks[index].seq < source->signed_seq ||
	    log_reader_next(input->reader, &line) <= 0 || line.seq == source->overdue_seq ||
	    line.time > clock_wall() - MAX_UNSIGNED)
		return;
	source->overdue_seq = line.seq;
	diag_warning(&feed->listing->cli->diags, NOWHERE,
		     "the records from %" PRIu64 " on in %s are held back until they are signed: "
		     "OpenSM has stopped, or cannot sign, which `ibtenant status` would show",
		     line.seq, input->state_dir);
}

static int finish_batch(struct feed *feed)
{
	struct listing *listing = feed->listing;
	int code = listing_warn_of_damage(listing) ? EXIT_FINDING : EXIT_FINE;

	/* Once the cursor has passed the damage, no later run will tell of it. */
	cli_flush_diags(listing->cli);
	if (!move_cursor(feed))
		code = EXIT_TROUBLE;
	if (feed->output.error)
		code = cli_fail(listing->cli, "cannot write to standard output: %s",
				strerror(-feed->output.error));
	for (size_t i = 0; i < listing->input_count; i++) {
		int err = feed->sources[i].error;

		/* If retention has overtaken us, the next batch will say what that cost. */
		if (err == -ENOENT && feed->steps.count)
			feed->has_more = true;
		else if (err)
			code = audit_fail_to_read(listing->cli, listing->inputs[i].state_dir, err);
		else if (code == EXIT_FINE)
			warn_if_overdue(feed, i);
	}
	return code;
}

static int run_batch(struct feed *feed)
{
	size_t count = feed->listing->input_count, opened = 0;
	int code = EXIT_TROUBLE;

	while (opened < count && open_source(feed, opened))
		opened++;
	if (opened == count) {
		print_batch(feed);
		code = finish_batch(feed);
	}
	for (size_t i = 0; i < count; i++)
		close_source(feed, i);
	cli_flush_diags(feed->listing->cli);
	return code;
}

static void wait_for_records(struct feed *feed)
{
	int64_t deadline = clock_monotonic() + LOOK_INTERVAL;

	do {
		feed_output_wait(&feed->output, POLL_MILLISECONDS);
	} while (!feed_output_has_ended(&feed->output) && !has_new_checkpoint(feed) &&
		 clock_monotonic() < deadline);
}

int feed_run(struct listing *listing, const char *cursor_path, bool follow)
{
	struct feed feed = { .listing = listing,
			     .sources = calloc(listing->input_count, sizeof(*feed.sources)) };
	int code;

	if (!feed.sources)
		return cli_fail(listing->cli, "out of memory");
	feed_output_begin();
	code = cursor_open(&feed.cursor, listing, cursor_path) ? EXIT_FINE : EXIT_TROUBLE;
	while (code == EXIT_FINE && !feed_output_has_ended(&feed.output)) {
		code = run_batch(&feed);
		if (code != EXIT_FINE || feed.has_more)
			continue;
		if (!follow)
			break;
		wait_for_records(&feed);
	}
	cursor_close(&feed.cursor);
	array_free(&feed.steps);
	free(feed.sources);
	return code;
}
