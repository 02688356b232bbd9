# It is compiled without OpenSM's headers in its path.
noinst_LTLIBRARIES += libengine.la
libengine_la_SOURCES = \
	engine/engine.c engine/engine.h \
	engine/core/alarm.c engine/core/alarm.h \
	engine/core/backend.h \
	engine/core/clock.c engine/core/clock.h \
	engine/core/core.c engine/core/core.h \
	engine/core/error.c engine/core/error.h \
	engine/core/feature.c engine/core/feature.h \
	engine/core/job.h \
	engine/core/link_health.h \
	engine/core/options.c engine/core/options.h \
	engine/core/permission.h \
	engine/core/port.h \
	engine/core/role.h \
	engine/core/store_options.c engine/core/store_options.h \
	engine/faults/cables.c engine/faults/cables.h \
	engine/faults/counters.c engine/faults/counters.h \
	engine/faults/crossing.c engine/faults/crossing.h \
	engine/faults/fault.c engine/faults/fault.h \
	engine/faults/faults.c engine/faults/faults.h \
	engine/faults/links.c engine/faults/links.h \
	engine/faults/rates.c engine/faults/rates.h \
	engine/faults/switches.c engine/faults/switches.h \
	engine/generation/base.c engine/generation/base.h \
	engine/generation/files.c engine/generation/files.h \
	engine/generation/generation.c engine/generation/generation.h \
	engine/generation/leases.c engine/generation/leases.h \
	engine/generation/source.c engine/generation/source.h \
	engine/ports/absent.c engine/ports/absent.h \
	engine/ports/changing.c engine/ports/changing.h \
	engine/ports/health.c engine/ports/health.h \
	engine/ports/hit.c engine/ports/hit.h \
	engine/ports/holds.c engine/ports/holds.h \
	engine/ports/lapse.c engine/ports/lapse.h \
	engine/ports/lingering.c engine/ports/lingering.h \
	engine/ports/link.c engine/ports/link.h \
	engine/ports/misplaced.c engine/ports/misplaced.h \
	engine/ports/ports.c engine/ports/ports.h \
	engine/ports/track.c engine/ports/track.h \
	engine/request/carry_out.c engine/request/carry_out.h \
	engine/request/change.c engine/request/change.h \
	engine/request/deferred.c engine/request/deferred.h \
	engine/request/edit.c engine/request/edit.h \
	engine/request/folder.c engine/request/folder.h \
	engine/request/forward.c engine/request/forward.h \
	engine/request/handover.c engine/request/handover.h \
	engine/request/inbox.c engine/request/inbox.h \
	engine/request/keyless.c engine/request/keyless.h \
	engine/request/merge.c engine/request/merge.h \
	engine/request/posture.c engine/request/posture.h \
	engine/request/query.c engine/request/query.h \
	engine/request/refusals.c engine/request/refusals.h \
	engine/request/request.c engine/request/request.h \
	engine/request/review.c engine/request/review.h \
	engine/request/rollback.c engine/request/rollback.h \
	engine/request/route.c engine/request/route.h \
	engine/request/table.c engine/request/table.h \
	engine/request/timers.c engine/request/timers.h \
	engine/request/waive.c engine/request/waive.h \
	engine/round/drift.c engine/round/drift.h \
	engine/round/gate.c engine/round/gate.h \
	engine/round/jobs.c engine/round/jobs.h \
	engine/round/round.c engine/round/round.h \
	engine/service/channel.c engine/service/channel.h \
	engine/service/helper_mail.c engine/service/helper_mail.h \
	engine/service/helper_process.c engine/service/helper_process.h \
	engine/service/helper_store.c engine/service/helper_store.h \
	engine/service/metrics.c engine/service/metrics.h \
	engine/service/service.c engine/service/service.h \
	engine/service/socket.c engine/service/socket.h \
	engine/shared/commit.c engine/shared/commit.h \
	engine/shared/follow.c engine/shared/follow.h \
	engine/shared/listen.c engine/shared/listen.h \
	engine/shared/peers.c engine/shared/peers.h \
	engine/shared/roster.c engine/shared/roster.h \
	engine/shared/shared.c engine/shared/shared.h \
	engine/shared/store.h \
	engine/shared/view.c engine/shared/view.h \
	engine/store/folder_store.c engine/store/folder_store.h \
	engine/store/kept.c engine/store/kept.h \
	engine/store/look_back.c engine/store/look_back.h \
	engine/store/modes.c engine/store/modes.h \
	engine/store/persist.c engine/store/persist.h \
	engine/store/safety_net.c engine/store/safety_net.h \
	engine/store/state_folder.c engine/store/state_folder.h \
	engine/request/isolate.c \
	engine/request/isolate.h \
	engine/store/store.h \
	engine/sweep/sweep.c engine/sweep/sweep.h \
	engine/trust/doubt.c engine/trust/doubt.h \
	engine/trust/managers.c engine/trust/managers.h \
	engine/trust/mastership.c engine/trust/mastership.h \
	engine/trust/standby.c engine/trust/standby.h \
	engine/watch/traffic.c engine/watch/traffic.h \
	engine/watch/violations.c engine/watch/violations.h
