// Meshes that move or bend. Their surfaces are those of placed meshes.

#variants OPAQUE | MOTION | PICK | SHADOW | SHADOW LIGHT_SHADOW | BLENDED | TINT
#variants _ | BASE_MAP | ALL_MAPS
#variants _ | CUTOUT
#variants _ | SWAY

#define MOVING
#include "mesh.wgsl"
