/* check BLOCK.gltf cull|draw: compiles a row of blocks, and asks, culls and perhaps draws it. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "timberline.h"

#define CHECK(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "line %d: %s; the last error: %s\n", __LINE__, #condition, tl_last_error()); \
            exit(1); \
        } \
    } while (0)
#define OK(call) CHECK((call) == TL_STATUS_OK)

enum { WIDTH = 64, HEIGHT = 48 };

static const TlCamera CAMERA = {.eye = {0, -10, 1}, .target = {0, 0, 1}, .width = WIDTH, .height = HEIGHT};

static void write_sources(const char *block) {
    FILE *file = fopen("world.toml", "w");
    CHECK(file);
    fprintf(file, "[terrain]\n[models]\nblock = { file = '%s', height = 2 }\n[[placements]]\nfile = 'row.csv'\n", block);
    fclose(file);
    file = fopen("row.csv", "w");
    CHECK(file);
    fprintf(file, "model,x,y\nblock,0,0\nblock,4,0\nblock,0,-50\n");
    fclose(file);
}

static bool keep_guid(const TlPlacement *placement, void *guid) {
    CHECK(strcmp(placement->model, "block") == 0 && fabs(placement->bounds[1][2] - 2) < 0.01);
    *(uint64_t *)guid = placement->guid;
    return true;
}

/* The GUID of the block in the middle. */
static uint64_t ask(const TlWorld *world) {
    uint64_t guid = 0;
    OK(tl_world_query_box(world, (double[]){-1, -1, 0, 1, 1, 1}, keep_guid, &guid));
    double height = 1;
    OK(tl_world_heights(world, (double[]){3, 3}, 1, &height));
    CHECK(guid != 0 && height == 0);

    const TlRay rays[] = {{{0, 0, 10}, {0, 0, -2}}, {{0, 0, 10}, {0, 0, 1}}};
    TlHit hits[2];
    OK(tl_world_cast_rays(world, rays, 2, INFINITY, hits));
    CHECK(hits[0].guid == guid && fabs(hits[0].distance_m - 8) < 0.01 && hits[0].normal[2] > 0.99f);
    CHECK(isinf(hits[1].distance_m));
    return guid;
}

/* How high a draw's first instance reaches, above the eye. */
static float top_of(const TlCuller *culler, const TlDraw *draw, const TlInstance *instance) {
    TlMesh mesh;
    OK(tl_culler_mesh(culler, draw->mesh, &mesh));
    TlVertex *vertices = malloc(mesh.vertex_count * sizeof *vertices);
    uint32_t *indices = malloc(mesh.index_count * sizeof *indices);
    CHECK(vertices && indices);
    OK(tl_culler_read_mesh(culler, draw->mesh, vertices, indices));
    float top = -INFINITY;
    for (uint32_t index = 0; index < draw->index_count; index++) {
        const float *position = vertices[indices[draw->first_index + index]].position;
        const float *row = instance->rows[2];
        top = fmaxf(top, row[0] * position[0] + row[1] * position[1] + row[2] * position[2] + row[3]);
    }
    free(vertices);
    free(indices);
    return top;
}

static void cull(const TlWorld *world, uint64_t guid) {
    TlCuller *culler;
    OK(tl_culler_new(world, &culler));
    TlDrawList list;
    OK(tl_culler_cull(culler, &CAMERA, true, &list));
    CHECK(list.is_settled && list.instance_count == 2 && list.offered_count > 0);
    CHECK(list.instances[0].guid == guid || list.instances[1].guid == guid);
    const TlDraw *draw = &list.draws[0];
    CHECK(list.draw_count >= 2 && draw->kind == TL_KIND_MESH && list.draws[list.draw_count - 1].kind == TL_KIND_TERRAIN);
    CHECK(fabsf(top_of(culler, draw, &list.instances[draw->first_item]) - 1) < 0.01f);
    TlMaterial material;
    OK(tl_culler_material(culler, draw->material, &material));
    CHECK(material.base_color[3] == 1);
    size_t textures = 0;
    for (size_t index = 0; index < list.offered_count; index++) {
        TlTexture texture;
        textures += tl_culler_texture(culler, list.offered[index], &texture) == TL_STATUS_OK && texture.size_bytes > 0;
    }
    CHECK(textures > 0 && textures < list.offered_count);

    TlCamera behind = CAMERA;
    behind.target[1] = -50;
    OK(tl_culler_cull(culler, &behind, true, &list));
    CHECK(list.instance_count == 1);
    tl_culler_free(culler);
}

static void draw(const TlWorld *world, uint64_t guid) {
    static uint64_t guids[HEIGHT][WIDTH];
    static uint8_t colors[HEIGHT][WIDTH][3];
    OK(tl_world_set(world, "samples", "1"));
    OK(tl_world_set_sun(world, 180, 40));
    OK(tl_world_render(world, &CAMERA, TL_BUFFER_ID, guids, sizeof guids));
    OK(tl_world_render(world, &CAMERA, TL_BUFFER_COLOR, colors, sizeof colors));
    CHECK(guids[HEIGHT / 2][WIDTH / 2] == guid && guids[0][0] == 0);
    CHECK(colors[0][0][2] > colors[0][0][0] + 20);
}

static void misuse(const TlWorld *world) {
    TlWorld *other;
    uint8_t byte;
    CHECK(tl_world_open("absent", 0, &other) == TL_STATUS_FAILED && !other && strstr(tl_last_error(), "absent"));
    CHECK(tl_world_open(NULL, 0, &other) == TL_STATUS_USAGE && strstr(tl_last_error(), "path is null"));
    CHECK(tl_world_set_sun(NULL, 0, 0) == TL_STATUS_USAGE);
    CHECK(tl_world_set_layer(world, "absent", true) == TL_STATUS_USAGE);
    CHECK(tl_world_render(world, &CAMERA, TL_BUFFER_DEPTH, &byte, 1) == TL_STATUS_USAGE);
    CHECK(tl_world_render(world, &CAMERA, 99, &byte, 1) == TL_STATUS_USAGE);
    CHECK(tl_world_render(world, &(TlCamera){.eye = {NAN}}, TL_BUFFER_ID, &byte, 1) == TL_STATUS_USAGE);
    tl_world_close(NULL);
}

int main(int count, char **words) {
    CHECK(count == 3);
    write_sources(words[1]);
    OK(tl_compile("world.toml", "world"));
    TlWorld *world;
    OK(tl_world_open("world", 64 << 20, &world));
    const uint64_t guid = ask(world);
    cull(world, guid);
    misuse(world);
    if (strcmp(words[2], "draw") == 0) {
        draw(world, guid);
    }
    tl_world_close(world);
    return 0;
}
