// The page that `to_html` writes of any view but the tree debugger.

import { data, index, replay } from "./recording.js";

replay(() => data.frames[index]);
