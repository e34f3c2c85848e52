// The search for a hint runs here, so that the page goes on answering.
import { hint } from "./headway.js";

self.onmessage = ({ data, ports }) => ports[0].postMessage(hint(data.positions, data.moves, data.advised));
