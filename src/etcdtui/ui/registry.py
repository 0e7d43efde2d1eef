"""Every pane. Each is named by its path, so that the first frame need import only the first."""

from pkgutil import resolve_name

from etcdtui.ui.pane import Pane
from etcdtui.ui.session.session import Session

TABS = {
    "Overview": "panes.overview.pane:OverviewPane",
    "Logs": "panes.logs.pane:LogsPane",
    "Traces": "panes.traces.pane:TracesPane",
    "Config": "panes.config.pane:ConfigPane",
    "Compare": "panes.compare:ComparePane",
    "Health": "panes.health.pane:HealthPane",
}
OVERLAYS = {
    "Plan": "overlays.plan:PlanOverlay",
    "History": "overlays.history:HistoryOverlay",
    "Record": "overlays.record:RecordOverlay",
    "Waterfall": "overlays.waterfall:WaterfallOverlay",
    "Callers": "overlays.pickers:CallersOverlay",
    "Starts": "overlays.pickers:StartsOverlay",
    "Marks": "overlays.marks:MarksOverlay",
    "Sources": "overlays.sources:SourcesOverlay",
    "Actions": "overlays.actions:ActionsOverlay",
    "Help": "overlays.help:HelpOverlay",
}


def make_pane(title: str, session: Session) -> Pane:
    pane: Pane = resolve_name(f"etcdtui.ui.{(TABS | OVERLAYS)[title]}")(title, session)
    return pane
