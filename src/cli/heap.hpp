#pragma once

namespace provenn {

/// Sets the allocator up for a short life. On an easy question, the system would otherwise spend as
/// long on handing out pages and taking them back as the engine does on the answer.
void prepare_heap();

}  // namespace provenn
