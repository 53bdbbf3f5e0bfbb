// A search's layouts on a page.

#ifndef TILEPLAN_SERVER_REPORT_LAYOUT_LIST_H_
#define TILEPLAN_SERVER_REPORT_LAYOUT_LIST_H_

#include "server/report/html.h"
#include "server/report/model_text.h"
#include "tileplan/v1/model.pb.h"

namespace tileplan::report {

// A line for each legal layout, with a bar of its memory. It opens to show the
// layout's commands and steps.
Html LayoutList(const Subject& subject,
                const v1::SearchLayoutsResponse& search);

// Why each of the others is illegal. Empty if none is.
Html RejectedList(const v1::SearchLayoutsResponse& search);

// The rule that is broken, and what would mend it.
Html ViolationText(const v1::Violation& violation);

}  // namespace tileplan::report

#endif  // TILEPLAN_SERVER_REPORT_LAYOUT_LIST_H_
