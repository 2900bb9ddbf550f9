// Meshes that move or bend. Their surfaces are those of placed meshes. They stay out of the light cache, which would lag
// behind them.

#variants OPAQUE | MOTION | PICK | SHADOW | SHADOW LIGHT_SHADOW | BLENDED | COVER | TINT
#variants _ | BASE_MAP | ALL_MAPS
#variants _ | CUTOUT
#variants _ | SWAY

#define MOVING
#include "mesh.wgsl"
