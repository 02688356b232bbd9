/* SPDX-License-Identifier: BSD-2-Clause */
/* Paces a batch of SMPs. */
#include "mad/window.h"

#include <string.h>

/* How many packets beyond the width may try to overtake during a silence. */
#define MAX_EXTRA 8

/* Whether `route` begins with the first `hops` hops of `other`. */
static bool begins_like(const struct dr_path *route, const struct dr_path *other, uint8_t hops)
{
	return route->hop_count >= hops && !memcmp(route->path + 1, other->path + 1, hops);
}

static bool same_device(const struct smp *a, const struct smp *b)
{
	const struct dr_path *one = &a->target->path, *other = &b->target->path;

	return one->hop_count == other->hop_count && begins_like(one, other, other->hop_count);
}

void window_start(struct smp_window *window, struct smp *packets, size_t count,
		  struct window_limits limits)
{
	window->packets = packets;
	window->count = window->first_skipped = count;
	window->next = window->flying = 0;
	window->limits = limits;
	window->last_landing = 0;
}

static size_t flying_to(const struct smp_window *window, const struct smp *packet)
{
	size_t count = 0;

	for (size_t i = 0; i < window->flying; i++)
		count += same_device(window->flights[i].packet, packet);
	return count;
}

/* While nothing comes back, one more packet may try to overtake each time the wait doubles. */
static bool has_room(const struct smp_window *window, int64_t now)
{
	size_t width = window->limits.width, counted = 0;

	for (size_t i = 0; i < window->flying; i++)
		counted += !window->flights[i].overtaken ||
			   now - window->flights[i].sent < SMP_SILENCE;
	if (counted < width)
		return true;
	return counted < width + MAX_EXTRA &&
	       now - window->last_landing >= SMP_SILENCE << (counted - width);
}

struct smp *window_take(struct smp_window *window, uint32_t tag, int64_t now)
{
	if (!window->last_landing)
		window->last_landing = now;
	if (window->flying == window->limits.most_flying || !has_room(window, now))
		return NULL;
	for (; window->next < window->count; window->next++) {
		struct smp *packet = &window->packets[window->next];

		if (!packet->due)
			continue;
		if (flying_to(window, packet) < window->limits.width) {
			packet->due = false;
			window->flights[window->flying++] =
				(struct flight){ packet, now, tag, false };
			return packet;
		}
		if (window->first_skipped > window->next)
			window->first_skipped = window->next;
	}
	return NULL;
}

struct smp *window_find(const struct smp_window *window, uint32_t tag)
{
	for (size_t i = 0; i < window->flying; i++)
		if (window->flights[i].tag == tag)
			return window->flights[i].packet;
	return NULL;
}

/* The kernel has tried several times by now. */
static void give_up_on_device(struct smp_window *window, const struct smp *packet)
{
	for (size_t i = 0; i < window->count; i++)
		if (window->packets[i].due && same_device(&window->packets[i], packet))
			window->packets[i].due = false;
}

void window_land(struct smp_window *window, const struct smp *packet, bool answered, int64_t now)
{
	struct flight *flights = window->flights;
	size_t at = 0;

	for (; at < window->flying && flights[at].packet != packet; at++) {
		const struct dr_path *route = &flights[at].packet->target->path;

		flights[at].overtaken |=
			answered && route->hop_count &&
			begins_like(&packet->target->path, route, route->hop_count - 1);
	}
	if (at == window->flying)
		return;
	if (!answered && now - flights[at].sent >= window->limits.dead_after)
		give_up_on_device(window, packet);
	/* Its device has room again, so the packets that were skipped come first. */
	if (window->first_skipped < window->next &&
	    flying_to(window, packet) == window->limits.width) {
		window->next = window->first_skipped;
		window->first_skipped = window->count;
	}
	memmove(flights + at, flights + at + 1, (--window->flying - at) * sizeof(*flights));
	window->last_landing = now;
}
