/* Timberline's C library. This header is generated from tools/c/src.
 *
 * Lengths are metres. X is east, Y is north and Z is up. Text is UTF-8. A call that gives a TlStatus fails with
 * TL_STATUS_USAGE on a null pointer, and no panic leaves it. Threads may share a TlWorld, but not a TlCuller. */

#ifndef TIMBERLINE_H
#define TIMBERLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call went. For any but `TL_STATUS_OK`, `tl_last_error` names the cause.
typedef enum TlStatus {
  // It worked.
  TL_STATUS_OK = 0,
  // Bad data, or something that did not work.
  TL_STATUS_FAILED = 1,
  // Arguments that make no sense.
  TL_STATUS_USAGE = 2,
  // A bug in Timberline.
  TL_STATUS_PANIC = 3,
} TlStatus;

// What a draw's items are.
typedef enum TlKind {
  // Instances of a mesh.
  TL_KIND_MESH = 0,
  // Instances of a card, whose maps are atlases of a tree.
  TL_KIND_IMPOSTER = 1,
  // Words that are records of patches of ground.
  TL_KIND_TERRAIN = 2,
  // The same records, for the far forest over them.
  TL_KIND_CANOPY = 3,
} TlKind;

// What to draw for each pixel.
typedef enum TlBuffer {
  // Three bytes of sRGB.
  TL_BUFFER_COLOR = 0,
  // Three bytes of sRGB.
  TL_BUFFER_ALBEDO = 1,
  // Three bytes, from -1 at 0 to 1 at 255.
  TL_BUFFER_NORMAL = 2,
  // A `float` of metres along the view axis; infinity for the sky.
  TL_BUFFER_DEPTH = 3,
  // A `uint64_t` GUID.
  TL_BUFFER_ID = 4,
  // A `uint16_t`.
  TL_BUFFER_CLASS = 5,
  // Three `float`s of cd/m².
  TL_BUFFER_LUMINANCE = 6,
} TlBuffer;

// Streams and culls for one camera, with no Vulkan.
typedef struct TlCuller TlCuller;

// An open world.
typedef struct TlWorld TlWorld;

// A camera. Up is +Z; looking straight down, north is up. A field that is 0 takes its default.
typedef struct TlCamera {
  // Where it stands.
  double eye[3];
  // What it looks at.
  double target[3];
  // The vertical field of view; by default 60.
  double fov_deg;
  // Its turn about its axis.
  double roll_deg;
  // The height of the view, for a parallel projection.
  double ortho_m;
  // By default 0.1.
  double near_m;
  // By default there is no limit.
  double far_m;
  // The picture's width.
  uint32_t width;
  // Its height.
  uint32_t height;
} TlCamera;

// One part of a mesh in one material.
typedef struct TlDraw {
  // For `tl_culler_mesh`.
  uint64_t mesh;
  // For `tl_culler_material`.
  uint64_t material;
  // Where its triangles start among the mesh's indices.
  uint32_t first_index;
  // Three for each triangle.
  uint32_t index_count;
  // Its first instance or word.
  uint32_t first_item;
  // How many it has.
  uint32_t item_count;
  // Which of the two they are.
  enum TlKind kind;
  // Such draws come last, the farthest first.
  bool is_blended;
} TlDraw;

// One copy of a model.
typedef struct TlInstance {
  // As in the id buffer.
  uint64_t guid;
  // The rows of the matrix from the model's space to the world's axes about the eye.
  float rows[3][4];
} TlInstance;

// What a camera sees. Its arrays last until the next cull.
typedef struct TlDrawList {
  // The draws.
  const struct TlDraw *draws;
  // How many.
  size_t draw_count;
  // The items of meshes and imposters.
  const struct TlInstance *instances;
  // How many.
  size_t instance_count;
  // The items of other draws.
  const uint32_t *words;
  // How many.
  size_t word_count;
  // The meshes, materials and textures that are new or have changed since the last cull.
  const uint64_t *offered;
  // How many.
  size_t offered_count;
  // Those that are no longer needed.
  const uint64_t *withdrawn;
  // How many.
  size_t withdrawn_count;
  // Whether all that the camera should see had arrived.
  bool is_settled;
} TlDrawList;

// The size of a mesh.
typedef struct TlMesh {
  // How many vertices it has.
  size_t vertex_count;
  // Three for each triangle.
  size_t index_count;
} TlMesh;

// A vertex, unpacked.
typedef struct TlVertex {
  // In the model's space.
  float position[3];
  // A unit vector.
  float normal[3];
  // With the bitangent's sign last.
  float tangent[4];
  // Both sets.
  float uvs[2][2];
  // Linear, with alpha.
  float color[4];
} TlVertex;

// One of a material's maps.
typedef struct TlMap {
  // For `tl_culler_texture`; 0 if it has none.
  uint64_t texture;
  // Which of a vertex's UVs it uses.
  uint32_t uv_set;
  // The columns of the matrix that is applied to that.
  float uv_transform[3][2];
} TlMap;

// A material in glTF's metallic-roughness model.
typedef struct TlMaterial {
  // Linear, with alpha.
  float base_color[4];
  // Linear.
  float emissive[3];
  // From 0 to 1.
  float metallic;
  // From 0 to 1.
  float roughness;
  // The surface is cut away where alpha is below this.
  float alpha_cutoff;
  // Whether back faces show.
  bool is_double_sided;
  // Base colour, metallic-roughness, normal, occlusion and emissive.
  struct TlMap maps[5];
} TlMaterial;

// A texture. Its bytes last until the next cull.
typedef struct TlTexture {
  // 0 RGBA8, 1 RGBA8 sRGB, 2 BC1, 3 BC1 sRGB, 4 BC3, 5 BC3 sRGB, 6 BC5, 7 one `float`.
  uint32_t format;
  // Its width and height.
  uint32_t size_px[2];
  // How many mips it has.
  uint32_t mips;
  // Those, from the largest on, tightly packed.
  const uint8_t *data;
  // How many bytes they take.
  size_t size_bytes;
} TlTexture;

// A placement that a query has found. Its text lasts until the callback returns.
typedef struct TlPlacement {
  // As in the id buffer.
  uint64_t guid;
  // The name of its model.
  const char *model;
  // The name of its layer.
  const char *layer;
  // Of its pivot.
  double position[3];
  // The least and the greatest corner of the box around it.
  double bounds[2][3];
} TlPlacement;

// Is given each placement, and `user`. False ends the query.
typedef bool (*TlVisit)(const struct TlPlacement *placement, void *user);

// A ray. Its direction may have any length.
typedef struct TlRay {
  // Where it starts.
  double origin[3];
  // Where it goes.
  double direction[3];
} TlRay;

// What a ray has met.
typedef struct TlHit {
  // Infinite if it met nothing.
  double distance_m;
  // As in the id buffer.
  uint64_t guid;
  // The unit normal, on the ray's side.
  float normal[3];
  // As in the class buffer.
  uint16_t class_number;
} TlHit;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Why this thread's last call failed. The text lasts until its next call fails.
const char *tl_last_error(void);

// Makes a culler, which shares the world's budget and may outlive it.
enum TlStatus tl_culler_new(const struct TlWorld *world, struct TlCuller **culler);

// Frees a culler. Null is allowed.
void tl_culler_free(struct TlCuller *culler);

// Streams for a camera, and lists what it sees. Unless it `waits`, it waits for no file: call it in every frame. If it fails
// for a bad file, `list` still has all else.
enum TlStatus tl_culler_cull(struct TlCuller *culler,
                             const struct TlCamera *camera,
                             bool waits,
                             struct TlDrawList *list);

// The size of a mesh.
enum TlStatus tl_culler_mesh(const struct TlCuller *culler, uint64_t id, struct TlMesh *mesh);

// Copies a mesh to arrays of the sizes that `tl_culler_mesh` gives.
enum TlStatus tl_culler_read_mesh(const struct TlCuller *culler,
                                  uint64_t id,
                                  struct TlVertex *vertices,
                                  uint32_t *indices);

// The material of a mesh or an imposter.
enum TlStatus tl_culler_material(const struct TlCuller *culler, uint64_t id, struct TlMaterial *material);

// A texture.
enum TlStatus tl_culler_texture(const struct TlCuller *culler, uint64_t id, struct TlTexture *texture);

// Compiles a `world.toml`, or any other source, into the folder `output`.
enum TlStatus tl_compile(const char *source, const char *output);

// Opens a compiled world, its address, or a source. With a budget of 0, one is taken from the machine. No Vulkan is loaded
// until `tl_world_render`.
enum TlStatus tl_world_open(const char *path,
                            uint64_t budget_bytes,
                            struct TlWorld **world);

// Closes a world. Null is allowed.
void tl_world_close(struct TlWorld *world);

// Chooses how to draw, as the command's `--set KEY=VALUE` does.
enum TlStatus tl_world_set(const struct TlWorld *world, const char *key, const char *value);

// Switches a layer.
enum TlStatus tl_world_set_layer(const struct TlWorld *world, const char *name, bool enabled);

// Puts the sun at an azimuth, clockwise from north, and an elevation.
enum TlStatus tl_world_set_sun(const struct TlWorld *world, float azimuth_deg, float elevation_deg);

// Visits the placements whose bounds touch a box, which is six numbers: two opposite corners.
enum TlStatus tl_world_query_box(const struct TlWorld *world, const double *corners, TlVisit visit, void *user);

// The ground's height at each of `count` pairs of x and y; NaN where there is no ground.
enum TlStatus tl_world_heights(const struct TlWorld *world, const double *xy, size_t count, double *heights);

// Casts `count` rays on all cores, each as far as `range_m`.
enum TlStatus tl_world_cast_rays(const struct TlWorld *world,
                                 const struct TlRay *rays,
                                 size_t count,
                                 double range_m,
                                 struct TlHit *hits);

// Draws a `TlBuffer` into `size_bytes` at `pixels`, row by row from the top. It waits for all that it shows.
enum TlStatus tl_world_render(const struct TlWorld *world,
                              const struct TlCamera *camera,
                              uint32_t buffer,
                              void *pixels,
                              size_t size_bytes);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TIMBERLINE_H */
